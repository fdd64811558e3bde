"""The base class of the errors that are shown to users."""


class FlashmtError(Exception):
    """An expected failure. Its message names the cause for a user, and no data has been changed."""
