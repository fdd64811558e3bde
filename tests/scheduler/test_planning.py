from datetime import date, timedelta

import numpy as np
import pytest

from flashmt.inference.distributions import load_bundled_prior
from flashmt.memory.kalman import LearnerPosterior
from flashmt.memory.model import compute_initial_state
from flashmt.planner.inputs import UNSCHEDULED_DAY, CardArrays, DeckGroup, NewCardArrays, WeeklyBudget
from flashmt.planner.learner_model import LearnerModel, ReviewCostModel
from flashmt.scheduler.deck_config import Goal
from flashmt.scheduler.goal_groups import GoalGroup, GoalGroups
from flashmt.scheduler.plan import Plan
from flashmt.scheduler.planning import build_plan
from flashmt.scheduler.recall_deficit import RecallDeficit
from flashmt.scheduler.snapshot import PlanningSnapshot

TODAY = date(2026, 1, 5).toordinal()
DECK_ID = 1
CARD_COUNT = 10


def build_snapshot(goal, today=TODAY):
    """Build a snapshot of unscheduled cards that were passed on the day before `TODAY`."""
    posterior = LearnerPosterior.from_population(load_bundled_prior().population)
    groups = GoalGroups([GoalGroup(DECK_ID, goal, ())], WeeklyBudget(), today, card_weights=None)
    point = np.array([*compute_initial_state(posterior.parameters, 0.0, 3, 8.0), 0.0])
    cards = CardArrays(
        points=np.tile(point[:, None], CARD_COUNT),
        last_review_day=np.full(CARD_COUNT, TODAY - 1 - today),
        due_day=np.full(CARD_COUNT, UNSCHEDULED_DAY),
        is_pinned=np.zeros(CARD_COUNT, bool),
        group_index=np.zeros(CARD_COUNT, np.int64),
        note_id=np.arange(CARD_COUNT),
        weight=np.ones(CARD_COUNT),
        importance=np.ones(CARD_COUNT),
    )
    new_cards = NewCardArrays(np.zeros(0), np.zeros(0, np.int64))
    return PlanningSnapshot(
        goal_groups=groups,
        posterior=posterior,
        learner_model=LearnerModel(posterior.parameters, ReviewCostModel()),
        deck_groups=[DeckGroup(groups.goal_specs[0], cards, new_cards)],
        card_ids_by_group=[np.arange(CARD_COUNT)],
        mean_daily_reviews=np.zeros(1),
        recall_deficit=RecallDeficit({}),
    )


@pytest.fixture(scope="module")
def initial_update():
    return build_plan(build_snapshot(Goal(recall=0.9)), None)


def test_build_plan_assigns_due_day_to_every_unscheduled_card(initial_update):
    card_ids, last_days, due_days = zip(*initial_update.due_day_changes, strict=True)
    assert card_ids == tuple(range(CARD_COUNT))
    assert set(last_days) == {TODAY - 1}
    assert min(due_days) >= TODAY


def test_build_plan_does_not_modify_snapshot(initial_update):
    planning_snapshot = build_snapshot(Goal(recall=0.9))
    build_plan(planning_snapshot, initial_update.plan)
    assert (planning_snapshot.deck_groups[0].started_cards.due_day == UNSCHEDULED_DAY).all()
    assert planning_snapshot.recall_deficit.entries == {}


@pytest.mark.parametrize(("elapsed_days", "expected_pricing_day"), [(2, TODAY), (3, TODAY + 3)])
def test_build_plan_reuses_prices_for_three_days(initial_update, elapsed_days, expected_pricing_day):
    plan = build_plan(build_snapshot(Goal(recall=0.9), TODAY + elapsed_days), initial_update.plan).plan
    assert plan.day == TODAY + elapsed_days
    assert plan.pricing_day == expected_pricing_day


def test_build_plan_shortens_intervals_for_higher_recall_goal(initial_update):
    update = build_plan(build_snapshot(Goal(recall=0.98)), initial_update.plan)
    due_days = [due_day for _, _, due_day in update.due_day_changes]
    assert max(due_days) < min(due_day for _, _, due_day in initial_update.due_day_changes)


def test_plan_serialization_preserves_exam_goal(initial_update):
    goal = Goal(minutes=2.0, exam=date.fromordinal(TODAY + 5))
    plan = build_plan(build_snapshot(goal), initial_update.plan).plan
    group_plan = Plan.from_bytes(plan.to_bytes()).group_plans[DECK_ID]
    assert group_plan.goal == goal
    assert group_plan.allocation.exam_policy.days_until_exam == 5


def test_plan_keeps_pinned_due_day_after_goal_change(answer_all_cards, word_ids, learner, simulated_learner):
    answer_all_cards()
    pinned_day = learner.today + timedelta(40)
    learner.set_due(word_ids[:1], pinned_day)
    for goal in ({"recall": 0.99}, {"minutes": 20, "exam": learner.today + timedelta(9)}):
        simulated_learner.advance_days(1)
        learner.set_goal("words", **goal)
        learner.schedule.plan()
        assert learner.card(word_ids[0]).due == pinned_day


@pytest.mark.slow
def test_plan_keeps_overdue_cards_after_temporary_budget(
    answer_all_cards, create_word_deck, learner, simulated_learner
):
    create_word_deck("words", 150)
    learner.set_goal("words", recall=0.97, new_per_day=50)
    for _ in range(3):
        answer_all_cards()
        simulated_learner.study_days(1)
    simulated_learner.advance_days(60)
    overdue_ids = [card.id for card in learner.cards() if card.due < learner.today]
    for budget in (0.5, None):
        learner.goals.budget = budget
        learner.schedule.plan()
    assert learner.work_left().review_count >= len(overdue_ids) > 50


@pytest.mark.slow
def test_plan_limits_daily_load_after_goal_change(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 200)
    learner.set_goal("words", recall=0.88, new_per_day=20)
    peak_review_count = max(len(session.review_cards) for session in simulated_learner.study_days(20))
    review_count = learner.work_left().review_count
    learner.set_goal("words", recall=0.99)
    assert learner.work_left().review_count == review_count
    assert max(day.card_count for day in learner.schedule.forecast_backlog(1)) <= review_count + max(
        1.2 * peak_review_count, 24
    )
    outlook = learner.schedule.outlook(20)
    assert outlook[-1].recall.mean > outlook[0].recall.mean + 0.02


@pytest.mark.slow
@pytest.mark.parametrize("discards_plan", [False, True])
def test_plan_spreads_skipped_cards_after_exam(create_word_deck, learner, simulated_learner, discards_plan):
    create_word_deck("words", 300)
    for card in learner.cards():
        simulated_learner.answer_card(card)
    simulated_learner.study_days(1)
    learner.set_goal("words", recall=0.95, minutes=1, exam=learner.today + timedelta(30))
    forecast_counts = [day.reviews.mean for day in learner.schedule.outlook(34)[30:]]
    simulated_learner.study_days(29)
    simulated_learner.study_session()
    backlog_count = learner.schedule.forecast_backlog(1)[0].card_count
    if discards_plan:  # as after a fit
        learner.scheduler.memory_cache.rebuild_from_log()
    simulated_learner.advance_days(1)
    sessions = simulated_learner.study_days(4)
    review_counts = [len(session.review_cards) for session in sessions]
    assert max(backlog_count, *review_counts, *forecast_counts) < 10
    assert max(session.seconds for session in sessions) < 60 + 14  # the last answer can overrun
    assert min(sum(review_counts), sum(forecast_counts)) > 15
