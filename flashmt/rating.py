"""The four ratings of an answer."""

from enum import IntEnum


class Rating(IntEnum):
    """A learner's rating of an answer. The values are stored, and equal Anki's."""

    AGAIN = 1
    HARD = 2
    GOOD = 3
    EASY = 4
