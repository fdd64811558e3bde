"""Detection of a learner who does not use the rating Again, so that the model never observes a failure."""

from flashmt.rating import Rating
from flashmt.scheduler.context import LearnerContext
from flashmt.store.scheduling import list_recent_answers

_RECENT_ANSWER_COUNT = 400
_MIN_REVIEW_COUNT = 100  # at a pass rate of 95%, this many consecutive passes have a probability of 0.6%


def check_again_usage(context: LearnerContext) -> str | None:
    """Return a warning if the recent answers include many reviews and no Again, or else None."""
    answers = list_recent_answers(context.db, context.learner_id, _RECENT_ANSWER_COUNT)
    review_count = sum(0 < previous_day < day for _, day, *_, previous_day in answers)
    if review_count < _MIN_REVIEW_COUNT or any(rating == Rating.AGAIN for _, _, rating, *_ in answers):
        return None
    return (
        f"None of your last {len(answers)} answers was Again. Choose Again whenever you miss a card: "
        "Hard counts as remembered, and makes the next interval longer."
    )
