"""Detection of leeches: cards whose study time is far above their benefit."""

import numpy as np

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.planner.card_metrics import LEECH_SCORE_THRESHOLD, LEECH_WINDOW_DAYS, compute_leech_scores
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.memory_cache import unpack_states
from flashmt.store.cards import LearnerCardRow
from flashmt.store.scheduling import count_ratings_since_day, list_recent_or_due_cards


def find_leeches(day_state: DayState) -> list[int]:
    """Return the ids of the leeches in the studied decks, highest leech score first.

    Only cards reviewed or due within `LEECH_WINDOW_DAYS` are tested. The others take negligible time.
    """
    context = day_state.context
    groups = day_state.goal_groups
    first_day = groups.today - LEECH_WINDOW_DAYS
    last_day = groups.today + LEECH_WINDOW_DAYS
    rows = list_recent_or_due_cards(context.db, context.learner_id, groups.build_scope(), first_day, last_day)
    cards, card_ids, _ = groups.build_card_arrays(rows)
    return _filter_leeches(day_state, card_ids, cards.points)


def is_leech(day_state: DayState, card: LearnerCardRow) -> bool:
    """Return whether `card` is a leech. A new card never is."""
    if card.progress.state is None:
        return False
    points = np.vstack([*unpack_states([card.progress.state]), [card.difficulty]])
    return bool(_filter_leeches(day_state, np.array([card.id]), points))


def _filter_leeches(day_state: DayState, card_ids: IntArray, points: FloatArray) -> list[int]:
    """Return the leeches among `card_ids`, highest score first. `points` has shape (dimensions, cards)."""
    if day_state.plan is None:
        return []
    context = day_state.context
    learner_model = day_state.day_planner.learner_model
    policy = day_state.plan.policy
    is_candidate = compute_leech_scores(learner_model, policy, points) > 1
    candidate_ids = card_ids[is_candidate]
    # Each answer counts with the mean duration of its rating, so that one long pause cannot create a leech.
    seconds_by_card_id = dict.fromkeys(candidate_ids.tolist(), 0.0)
    first_day = day_state.today - LEECH_WINDOW_DAYS
    for card_id, rating, count in count_ratings_since_day(
        context.db, context.learner_id, seconds_by_card_id, first_day
    ):
        seconds_by_card_id[card_id] += count * learner_model.cost_model.review_answer_seconds[rating - 1]
    spent_seconds = np.array(list(seconds_by_card_id.values()))
    scores = compute_leech_scores(learner_model, policy, points[:, is_candidate], spent_seconds)
    order = np.argsort(-scores)
    leech_ids: list[int] = candidate_ids[order][scores[order] > LEECH_SCORE_THRESHOLD].tolist()
    return leech_ids
