"""The highest recall that a plan has forecast for each exam, against which a drop is detected.

It is stored apart from the plan, which a fit discards.
"""

from typing import NamedTuple

from flashmt.planner.allocation import DEFAULT_EXAM_RECALL
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.goal_groups import encode_goal
from flashmt.scheduler.plan import Plan


class ExamPeak(NamedTuple):
    """Stored as a JSON array in this field order."""

    goal_key: str
    """The goal as text. The peak applies only to that goal."""
    day: int
    recall: float
    """At most the goal's target recall, because a forecast above the target needs no restoring."""


def load_exam_peaks(context: LearnerContext) -> dict[int, ExamPeak]:
    """Return the peaks by the id of the deck that the goal is set on."""
    stored_peaks = context.db.get_metadata(_build_metadata_key(context)) or {}
    return {int(deck_id): ExamPeak(*peak) for deck_id, peak in stored_peaks.items()}


def update_exam_peaks(context: LearnerContext, plan: Plan) -> None:
    """Raise the stored peaks to the forecasts of `plan`, and delete those of goals that it does not have."""
    previous_peaks = load_exam_peaks(context)
    peaks = {}
    for deck_id, group_plan in plan.group_plans.items():
        if group_plan.exam_recall is None:
            continue
        goal_key = str(encode_goal(group_plan.goal))
        recall = min(group_plan.exam_recall, group_plan.goal.recall or DEFAULT_EXAM_RECALL)
        previous = previous_peaks.get(deck_id)
        if previous and previous.goal_key == goal_key and previous.recall > recall:
            peaks[deck_id] = previous
        else:
            peaks[deck_id] = ExamPeak(goal_key, plan.day, recall)
    if peaks != previous_peaks:
        context.db.set_metadata(_build_metadata_key(context), peaks)


def _build_metadata_key(context: LearnerContext) -> str:
    return f"exam peaks {context.learner_id}"  # a stored name
