"""The planner's latest result, which is stored so that study can start without planning."""

import io
import json
from dataclasses import astuple, dataclass, replace
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from flashmt.memory.kalman import LearnerPosterior
from flashmt.memory.model import MEMORY_MODEL_VERSION, MemoryState
from flashmt.planner.allocation import STORED_EXAM_POLICY_DAYS, Allocation, ExamPolicy
from flashmt.planner.cold_start import IntervalEvidence
from flashmt.planner.grid import StateGrid
from flashmt.planner.inputs import GoalSpec
from flashmt.planner.learner_model import LearnerModel, ReviewCostModel
from flashmt.planner.policy import ReviewPolicy
from flashmt.planner.selection import DayPlanner
from flashmt.planner.solution import PolicySolution
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import Goal
from flashmt.scheduler.goal_groups import GoalGroup, GoalGroups, decode_goal, encode_goal
from flashmt.store.cache import get_cache_entry
from flashmt.store.database import Database

PLAN_CACHE_KEY = "plan"
"""The stored name of the plan in the `cache` table."""

_FORMAT_VERSION = [5, MEMORY_MODEL_VERSION, len(MemoryState._fields)]


@dataclass(frozen=True)
class GroupPlan:
    """The plan of one goal group."""

    goal: Goal
    allocation: Allocation
    mean_recall: float | None
    """The mean over the started cards on the morning of the plan, or None if there are none."""
    exam_recall: float | None
    """The expected recall on the exam day, or None without an exam."""


@dataclass(frozen=True)
class Plan:
    """The review policy and each goal group's allocation."""

    day: int
    pricing_day: int
    """The day on which the prices were last computed."""
    config_fingerprint: str
    review_costs: ReviewCostModel
    solution: PolicySolution
    group_plans: dict[int, GroupPlan]
    """By the id of the deck that the goal is set on."""

    @property
    def policy(self) -> ReviewPolicy:
        return self.solution.policy

    def get_allocation(self, group: GoalGroup, spec: GoalSpec, today: int) -> Allocation:
        """Return the allocation of `group` on `today`.

        If the group is new, its goal has changed or its exam is over, the limits are those of `spec`.
        """
        group_plan = self.group_plans.get(group.deck_id)
        if group_plan is None:
            return Allocation.from_goal(spec, float(np.median(self.policy.prices)))
        allocation = group_plan.allocation
        exam_policy = allocation.exam_policy
        elapsed_days = max(today - self.day, 0)
        if group_plan.goal != group.goal or (exam_policy and exam_policy.days_until_exam <= elapsed_days):
            return replace(Allocation.from_goal(spec, allocation.price), evidence=allocation.evidence)
        if exam_policy:
            return replace(
                allocation, exam_policy=exam_policy.slice_days(elapsed_days, STORED_EXAM_POLICY_DAYS)
            )
        return allocation

    def to_bytes(self) -> bytes:
        """Serialise as an `.npz` archive, with the scalars as JSON in its array `header`."""
        policy = self.policy
        arrays: dict[str, Any] = {
            "grid_low": policy.grid.low,
            "grid_high": policy.grid.high,
            "grid_shape": policy.grid.shape,
            "prices": policy.prices,
            "log_intervals": policy.log_intervals,
            "values": policy.values,
            "solver_inputs": self.solution.solver_inputs,
        }
        groups = []
        for deck_id, group_plan in self.group_plans.items():
            allocation = group_plan.allocation
            groups.append(
                {
                    "deck_id": deck_id,
                    "goal": encode_goal(group_plan.goal),
                    "price": allocation.price,
                    "new_card_limit": allocation.new_card_limit,
                    "seconds_per_day": allocation.seconds_per_day,
                    "estimated_exam_seconds": allocation.estimated_exam_seconds,
                    "evidence": allocation.evidence,
                    "is_time_scarce": allocation.is_time_scarce,
                    "mean_recall": group_plan.mean_recall,
                    "exam_recall": group_plan.exam_recall,
                }
            )
            if allocation.exam_policy:
                arrays |= _encode_exam_policy(allocation.exam_policy, deck_id)
        header = {
            "version": _FORMAT_VERSION,
            "day": self.day,
            "pricing_day": self.pricing_day,
            "config_fingerprint": self.config_fingerprint,
            "review_costs": astuple(self.review_costs),
            "discount": policy.discount,
            "groups": groups,
        }
        buffer = io.BytesIO()
        np.savez(buffer, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """Parse the result of `to_bytes`. Return None if `data` is corrupt or of another version."""
        try:
            arrays = dict(np.load(io.BytesIO(data)))
            header = json.loads(arrays["header"].tobytes())
        except BadZipFile, EOFError, KeyError, OSError, ValueError:
            return None
        if header["version"] != _FORMAT_VERSION:
            return None
        grid = StateGrid(arrays["grid_low"], arrays["grid_high"], arrays["grid_shape"])
        group_plans = {}
        for group in header["groups"]:
            deck_id = group["deck_id"]
            exam_policy = None if group["exam_recall"] is None else _decode_exam_policy(arrays, grid, deck_id)
            allocation = Allocation(
                group["price"],
                group["new_card_limit"],
                group["seconds_per_day"],
                exam_policy,
                group["estimated_exam_seconds"],
                IntervalEvidence(*group["evidence"]),
                group["is_time_scarce"],
            )
            group_plans[deck_id] = GroupPlan(
                decode_goal(group["goal"]), allocation, group["mean_recall"], group["exam_recall"]
            )
        policy = ReviewPolicy(
            grid, header["discount"], arrays["prices"], arrays["log_intervals"], arrays["values"]
        )
        return cls(
            header["day"],
            header["pricing_day"],
            header["config_fingerprint"],
            ReviewCostModel(*header["review_costs"]),
            PolicySolution(policy, arrays["solver_inputs"]),
            group_plans,
        )


def load_plan(context: LearnerContext) -> Plan | None:
    """Return the stored plan, even if it is stale, or None if there is no valid one. Cached per thread."""
    return context.db.memoize(_read_plan, context.learner_id)


def build_day_planner(groups: GoalGroups, posterior: LearnerPosterior, plan: Plan | None) -> DayPlanner:
    """Apply `plan` to the day and goals of `groups`. Without a plan, use the limits that the goals state."""
    if plan is None:
        allocations = [Allocation.from_goal(spec, 0.0) for spec in groups.goal_specs]
        review_costs = ReviewCostModel()
        policy = None
    else:
        allocations = [
            plan.get_allocation(group, spec, groups.today)
            for group, spec in zip(groups.members, groups.goal_specs, strict=True)
        ]
        review_costs = plan.review_costs
        policy = plan.policy.interpolate_at_prices([allocation.price for allocation in allocations])
    learner_model = LearnerModel(posterior.parameters, review_costs, review_count=posterior.answer_count)
    exam_policies = {
        index: allocation.exam_policy
        for index, allocation in enumerate(allocations)
        if allocation.exam_policy
    }
    return DayPlanner(learner_model, policy, allocations, exam_policies)


def _read_plan(db: Database, learner_id: int) -> Plan | None:
    return Plan.from_bytes(get_cache_entry(db, learner_id, PLAN_CACHE_KEY) or b"")


def _encode_exam_policy(exam_policy: ExamPolicy, deck_id: int) -> dict[str, Any]:
    stored_policy = exam_policy.slice_days(0, STORED_EXAM_POLICY_DAYS)
    return {
        f"exam_{deck_id}_elapsed_days": stored_policy.elapsed_days,
        f"exam_{deck_id}_review_priority": stored_policy.review_priority,
        f"exam_{deck_id}_new_card_priority": stored_policy.new_card_priority,
        f"exam_{deck_id}_delays": stored_policy.delay_days,
        f"exam_{deck_id}_log_prices": stored_policy.log_prices,
        f"exam_{deck_id}_end_of_day_costs": stored_policy.end_of_day_costs,
        f"exam_{deck_id}_importance_levels": stored_policy.importance_levels,
        f"exam_{deck_id}_new_card_scores": stored_policy.new_card_scores,
        f"exam_{deck_id}_grid_shape": stored_policy.grid.shape,
    }


def _decode_exam_policy(arrays: dict[str, Any], grid: StateGrid, deck_id: int) -> ExamPolicy:
    return ExamPolicy(
        replace(grid, shape=arrays[f"exam_{deck_id}_grid_shape"]),
        arrays[f"exam_{deck_id}_elapsed_days"],
        arrays[f"exam_{deck_id}_review_priority"],
        arrays[f"exam_{deck_id}_new_card_priority"],
        arrays[f"exam_{deck_id}_delays"],
        arrays[f"exam_{deck_id}_log_prices"],
        arrays[f"exam_{deck_id}_end_of_day_costs"],
        arrays[f"exam_{deck_id}_importance_levels"],
        arrays[f"exam_{deck_id}_new_card_scores"],
    )
