"""The buttons of the grade bar in each state of the study screen."""

from flashmt.rating import Rating
from flashmt.tui.formatting import RATING_LABELS, format_interval
from flashmt.tui.widgets.grade_bar import GradeButton

REVEAL_BUTTON = GradeButton("space", "Show answer", "advance_card")
ACKNOWLEDGE_BUTTON = GradeButton(
    "space", "Got it", "advance_card", description="It is tested later", is_suggested=True
)

_RATING_DESCRIPTIONS = frozendict(
    {
        Rating.AGAIN: "forgot",
        Rating.HARD: "remembered, slowly",
        Rating.GOOD: "remembered",
        Rating.EASY: "knew it at once",
    }
)
_RATING_COLORS = frozendict(
    {Rating.AGAIN: "$error", Rating.HARD: "$warning", Rating.GOOD: "$success", Rating.EASY: "$primary"}
)
_PLACEMENT_LABELS = frozendict({Rating.AGAIN: "New to me", Rating.GOOD: "Knew it"})


def build_rating_buttons(
    interval_days: dict[int, int], suggested_rating: int, two_buttons: bool
) -> list[GradeButton]:
    """Build a button for each rating, labelled with `interval_days[rating]`."""
    ratings = (Rating.AGAIN, Rating.GOOD) if two_buttons else tuple(Rating)
    return [
        _build_button(key, rating, RATING_LABELS[rating], suggested_rating)._replace(
            interval_label=format_interval(interval_days[rating]), description=_RATING_DESCRIPTIONS[rating]
        )
        for key, rating in enumerate(ratings, 1)
    ]


def build_placement_buttons(suggested_rating: int) -> list[GradeButton]:
    """Build the two buttons of a placement test."""
    return [
        _build_button(key, rating, title, suggested_rating)
        for key, (rating, title) in enumerate(_PLACEMENT_LABELS.items(), 1)
    ]


def _build_button(key: int, rating: Rating, title: str, suggested_rating: int) -> GradeButton:
    return GradeButton(
        str(key), title, f"grade_card({key})", _RATING_COLORS[rating], is_suggested=rating == suggested_rating
    )
