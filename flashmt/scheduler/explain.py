"""One card's forgetting curve, the cost of each possible review day, and the reason for its due day."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.model import MemoryState, predict_recall
from flashmt.memory.parameters import ModelParameters, PopulationDistribution
from flashmt.memory.replay import replay_row_states
from flashmt.memory.review_log import ReviewLog
from flashmt.planner.card_metrics import compute_exam_regrets, compute_leech_scores, compute_review_regrets
from flashmt.planner.policy import MIN_PLANNED_RECALL
from flashmt.rating import Rating
from flashmt.scheduler.choice_reason import explain_new_card, explain_started_card
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.history import load_card_histories
from flashmt.scheduler.leeches import is_leech
from flashmt.scheduler.memory_cache import unpack_states
from flashmt.scheduler.snapshot import load_snapshot
from flashmt.store.cards import LearnerCardRow
from flashmt.store.scheduling import get_deck_difficulties_and_card_sd
from flashmt.text import format_day_count

_POSTERIOR_DRAW_COUNT = 60
_CURVE_POINT_COUNT = 160
_REVIEW_OPTION_COUNT = 40
_MAX_HORIZON_DAYS = 3650
_MIN_REPORTED_REGRET_SECONDS = 0.05


class RecallCurvePoint(NamedTuple):
    """The recall probability at one time, with its 90% credible interval."""

    day_offset: float
    """Days from today, negative in the past. A review day has two points: before and after the review."""
    recall: float
    low: float
    high: float


class ReviewMarker(NamedTuple):
    """A day on which the card was reviewed."""

    day_offset: int
    rating: int
    """The first rating of that day, or 0 if the card was only shown."""
    recall: float | None
    """The current estimate of the recall probability before the review. None for the first review."""


class ReviewOption(NamedTuple):
    """A possible day for the next review."""

    day: date
    recall: float
    regret_seconds: float
    """The cost of time and forgetting relative to the optimal day, in seconds of study."""


@dataclass(frozen=True)
class CardExplanation:
    """The result of `explain_card`. For a new card, `curve`, `review_markers` and `options` are empty."""

    card_id: int
    due: date | None
    curve: list[RecallCurvePoint]
    """After today, the curve assumes no further reviews."""
    review_markers: list[ReviewMarker]
    options: list[ReviewOption]
    difficulty: float
    difficulty_quantile: float | None
    """The fraction of the deck's cards with a lower item difficulty. None until a fit distinguishes them."""
    leech_score: float | None
    """The card's expected future study time for this learner, relative to an average new card's."""
    is_leech: bool
    reason: str


def explain_card(
    day_state: DayState, card: LearnerCardRow, population: PopulationDistribution
) -> CardExplanation:
    """Explain the schedule of `card` under the plan of `day_state`."""
    today = day_state.today
    progress = card.progress
    deck_difficulties, difficulty_sd = get_deck_difficulties_and_card_sd(
        day_state.context.db, card.deck_id, card.id
    )
    quantile = _compute_quantile(card.item_difficulty, deck_difficulties)
    due = None if progress.due is None else date.fromordinal(progress.due)
    if progress.state is None or progress.last_day is None or day_state.plan is None:
        reason = "It is suspended." if progress.suspended else explain_new_card(day_state, card)
        return CardExplanation(card.id, due, [], [], [], card.item_difficulty, quantile, None, False, reason)

    point = np.append(unpack_states([progress.state]), card.difficulty)
    elapsed_days = max(today - progress.last_day, 0)
    days_until_due = max((progress.due or today) - today, 0)
    horizon_days = min(days_until_due + max(elapsed_days + days_until_due, 6), _MAX_HORIZON_DAYS)
    options = _compute_review_options(day_state, card, point, elapsed_days, days_until_due, horizon_days)
    if difficulty_sd is None:
        difficulty_sd = population.difficulty_scale
    curve, markers = _compute_recall_curve(day_state, card, difficulty_sd, horizon_days)
    leech_scores = compute_leech_scores(
        day_state.day_planner.learner_model, day_state.plan.policy, point[:, None]
    )
    due_reason = _format_reason(day_state, card, options, elapsed_days, days_until_due)
    return CardExplanation(
        card_id=card.id,
        due=due,
        curve=curve,
        review_markers=markers,
        options=options,
        difficulty=card.item_difficulty,
        difficulty_quantile=quantile,
        leech_score=float(leech_scores[0]),
        is_leech=is_leech(day_state, card),
        reason=f"{due_reason} {explain_started_card(day_state, card)}".rstrip(),
    )


def _compute_quantile(value: float, sample: list[float]) -> float | None:
    """Return the fraction of `sample` below `value`, with ties as half. None if `sample` does not vary."""
    if len(sample) > 1 and np.ptp(sample) > 1e-6:
        return float(1 + np.sign(value - np.array(sample)).mean()) / 2
    return None


def _compute_review_options(
    day_state: DayState,
    card: LearnerCardRow,
    point: FloatArray,
    elapsed_days: int,
    days_until_due: int,
    horizon_days: int,
) -> list[ReviewOption]:
    """Return evenly spaced review days and the due day. Return none if the card's deck is not studied."""
    planner = day_state.day_planner
    group_index = day_state.goal_groups.index_by_deck_id.get(card.deck_id)
    if group_index is None or planner.policy is None:
        return []
    importance = day_state.goal_groups.card_weights.load_importance_by_rating(card)[Rating.GOOD]
    if stored_policy := planner.exam_policies.get(group_index):
        snapshot = load_snapshot(day_state.context, day_state.goal_groups, day_state.posterior)
        allocation = snapshot.extend_exam_policy(
            planner.allocations[group_index], group_index, stored_policy.days_until_exam
        )
        exam_policy = allocation.exam_policy or stored_policy
        regrets = compute_exam_regrets(planner.learner_model, exam_policy, point, elapsed_days, importance)
    else:
        policy = planner.policy.select_card_policy(group_index, importance)
        regrets = compute_review_regrets(
            planner.learner_model, policy, 0, point, elapsed_days, horizon_days + 1
        )
    last_offset = len(regrets) - 1
    first_offset = min(int(elapsed_days == 0), last_offset)  # today is no option for a card reviewed today
    spaced_offsets = np.linspace(first_offset, last_offset, _REVIEW_OPTION_COUNT).round().astype(int)
    offsets = np.union1d(spaced_offsets, np.clip(days_until_due, first_offset, last_offset))
    days = [date.fromordinal(day_state.today + offset) for offset in offsets.tolist()]
    recalls = planner.learner_model.predict_recall(point, np.maximum(elapsed_days + offsets, 1))
    relative_regrets = regrets[offsets] - regrets[offsets].min()
    return list(map(ReviewOption, days, recalls.tolist(), relative_regrets.tolist(), strict=True))


def _compute_recall_curve(
    day_state: DayState, card: LearnerCardRow, difficulty_sd: float, horizon_days: int
) -> tuple[list[RecallCurvePoint], list[ReviewMarker]]:
    """Return the curve from the card's first review to `horizon_days` from today, and its review days.

    A memory state depends on the parameters, so the history is replayed for each posterior draw. Draw 0 is
    the posterior mean.
    """
    histories = load_card_histories(day_state.context.db, day_state.context.learner_id, [card.id])
    segment = histories.reviews[histories.reviews.card == histories.active_segment_indices[0]]
    reviews = ReviewLog.from_columns(
        0, segment.time, segment.day, segment.rating, segment.seconds, segment.imported_interval_days
    )
    posterior = day_state.posterior
    draws = np.column_stack([posterior.mean, posterior.sample_parameters(_POSTERIOR_DRAW_COUNT).to_vector()])
    parameters = ModelParameters.from_vector(draws[..., None])
    states = np.array(replay_row_states(parameters, reviews, np.array([card.difficulty])))
    difficulty_noise = difficulty_sd * np.random.default_rng(0).standard_normal(_POSTERIOR_DRAW_COUNT)
    difficulties = card.difficulty + np.append(0, difficulty_noise)[:, None]

    start_days, first_rows = np.unique(reviews.day - day_state.today, return_index=True)
    last_rows: IntArray = np.append(first_rows[1:], len(reviews)) - 1
    end_days = np.append(start_days[1:], max(horizon_days, start_days[-1] + 1))
    curve: list[RecallCurvePoint] = []
    markers = []
    for start_day, end_day, first_row, last_row in zip(
        start_days, end_days, first_rows, last_rows, strict=True
    ):
        recall_before = curve[-1].recall if curve else None
        markers.append(ReviewMarker(int(start_day), int(reviews.rating[first_row]), recall_before))
        point_count = 3 + int(_CURVE_POINT_COUNT * (end_day - start_day) / (end_days[-1] - start_days[0]))
        # The spacing is quadratic because the curve is steepest at its start.
        elapsed_days = np.linspace(0, 1, point_count) ** 2 * (end_day - start_day)
        state = MemoryState(*states[..., last_row, None])
        recalls = predict_recall(parameters, state, difficulties, np.maximum(elapsed_days, 0.01))
        low, high = np.quantile(recalls, (0.05, 0.95), axis=0)
        central = recalls[0]
        columns = (start_day + elapsed_days, central, np.minimum(low, central), np.maximum(high, central))
        curve += map(RecallCurvePoint, *(column.tolist() for column in columns), strict=True)
    return curve, markers


def _format_reason(
    day_state: DayState,
    card: LearnerCardRow,
    options: list[ReviewOption],
    elapsed_days: int,
    days_until_due: int,
) -> str:
    if card.progress.suspended:
        return "It is suspended."
    if not options:
        return "Its deck is not being studied."
    if card.progress.pinned:
        return "Its day was set by hand or came with an import, and is kept."
    if elapsed_days == 0 and days_until_due == 0:
        return "You have not recalled it yet today, so it comes again."
    group_index = day_state.goal_groups.index_by_deck_id[card.deck_id]
    exam_policy = day_state.day_planner.exam_policies.get(group_index)
    if exam_policy and days_until_due >= exam_policy.days_until_exam:
        return "It should last until the exam, so the time goes to cards that need it more."

    def find_nearest_option(day_offset: float) -> ReviewOption:
        return min(options, key=lambda option: abs(option.day.toordinal() - day_state.today - day_offset))

    # The due day is compared with about half and about twice the planned interval.
    due = find_nearest_option(days_until_due)
    earlier = find_nearest_option((days_until_due - elapsed_days) / 2)
    later = find_nearest_option(2 * days_until_due + elapsed_days + 1)
    due_text = "today" if days_until_due == 0 else f"in {format_day_count(days_until_due)}"
    reason = f"It is due {due_text}, when your chance of recalling it is about {due.recall:.0%}."
    evidence = day_state.day_planner.allocations[group_index].evidence
    is_exploratory = elapsed_days + days_until_due > evidence.first_interval_days
    if is_exploratory and later.regret_seconds < due.regret_seconds and not exam_policy:
        return f"{reason} It waits no longer, as you have not yet been tested on longer gaps."
    min_regret_seconds = due.regret_seconds + _MIN_REPORTED_REGRET_SECONDS
    if earlier.regret_seconds > min_regret_seconds and earlier.day < due.day:
        shift_text = format_day_count((due.day - earlier.day).days)
        reason += f" A review {shift_text} sooner would add less to your memory."
    if later.regret_seconds > min_regret_seconds and later.day > due.day:
        shift_text = format_day_count((later.day - due.day).days)
        reason += f" {shift_text} later, the chance would be down to {later.recall:.0%}."
    elif later.recall < MIN_PLANNED_RECALL:
        reason += f" No card is left to fall below {MIN_PLANNED_RECALL:.0%}."
    return reason
