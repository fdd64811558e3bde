"""The flags that a learner can set on a card, numbered as in Anki."""

from flashmt.errors import FlashmtError

FLAG_NAMES = ("none", "red", "orange", "green", "blue", "pink", "turquoise", "purple")
"""The name of each flag, by number."""


def validate_flag(flag: int) -> int:
    """Return `flag` as an `int`. Raise `FlashmtError` if it is not the number of a flag."""
    if flag not in range(len(FLAG_NAMES)):
        raise FlashmtError(f"flag must be an integer from 0 (none) to {len(FLAG_NAMES) - 1}, got {flag!r}.")
    return int(flag)
