from datetime import timedelta

import pytest

from flashmt import Goal
from flashmt.scheduler.queue import MAX_DAILY_REVIEWS_PER_CARD
from flashmt.scheduler.rating_check import check_again_usage


@pytest.fixture
def lesson_decks(collection, tmp_path):
    """Import one file with twelve top-level decks of four words."""
    rows = [
        f"word {lesson} {index},meaning,Lesson {lesson}\n" for lesson in range(1, 13) for index in range(4)
    ]
    (tmp_path / "course.csv").write_text("front,back,deck\n" + "".join(rows))
    collection.import_file(tmp_path / "course.csv")


def test_decks_from_one_file_share_default_limit_in_file_order(lesson_decks, create_word_deck, learner):
    create_word_deck("other", 20)
    new_counts = {deck.name: count for deck in learner.decks() if (count := deck.remaining_work.new_count)}
    assert new_counts == {"Lesson 1": 4, "Lesson 2": 4, "Lesson 3": 2, "other": 10}


def test_deck_with_own_goal_leaves_shared_default_limit(lesson_decks, learner):
    assert learner.goals.preview("Lesson 1", Goal(new_per_day=1)).remembered_count <= 4
    learner.set_goal("Lesson 1", new_per_day=1)
    assert learner.work_left("Lesson 1").new_count == 1
    assert learner.work_left().new_count == 11


@pytest.mark.parametrize(
    ("child_goal", "expected_count"), [({"new_per_day": 2}, 10), ({"recall": 0.9}, 10), ({"minutes": 60}, 30)]
)
def test_default_limit_of_parent_yields_only_to_stated_limit(
    create_word_deck, learner, child_goal, expected_count
):
    create_word_deck("top::a", 30)
    create_word_deck("top::b", 30)
    learner.set_goal("top::a", **child_goal)
    assert expected_count <= learner.work_left().new_count <= expected_count + 5 * ("minutes" in child_goal)


def test_direction_filter_drops_forward_cards_of_reverse_deck(word_ids, learner):
    learner.choices.set("words", direction="reverse")
    fronts = {card.front for card in learner.cards(learner.choices.filter_by_direction(learner.find()))}
    assert fronts == {f"meaning{index}" for index in range(12)}


def test_placement_does_not_add_to_daily_cards(create_word_deck, learner):
    create_word_deck("words", 60, reverse=True)
    placement = learner.placement("words", probes=12)
    while card := placement.next_card():
        placement.answer(card, known=False)
    assert learner.work_left().cards == 10


@pytest.mark.parametrize("minutes", [None, 5])
@pytest.mark.slow
def test_always_failed_card_leaves_time_for_others(create_word_deck, learner, clock, minutes):
    create_word_deck("words", 60)
    learner.set_goal("words", minutes=minutes)
    for _ in range(4):
        fronts = []
        while len(fronts) < 100 and (card := learner.next_card()):
            learner.answer(card, 1 if card.front == "words 0" else 3, 20)
            clock.advance_time(seconds=20)
            fronts.append(card.front)
        assert fronts.count("words 0") <= MAX_DAILY_REVIEWS_PER_CARD
        assert len(set(fronts)) > 5
        clock.advance_time(days=1)


def test_extra_study_restores_repeats_cut_by_time_limit(word_ids, learner):
    learner.set_goal("words", minutes=1)
    learner.answer(learner.next_card(), 1, 60)
    assert learner.next_card() is None
    learner.more(1)
    assert learner.work_left().repeat_count == 1


def test_due_counts_include_answer_once_if_first_read_after_it(word_ids, learner):
    learner.answer(learner.next_card(), 1)
    assert learner.scheduler.ensure_day_state(learner.today.toordinal()).due_counts == {0: 1}


@pytest.mark.parametrize("goal", [{}, {"minutes": 15, "exam": 21}, {"exam": 30}])
def test_first_intervals_are_short_without_evidence(word_ids, learner, goal):
    if "exam" in goal:
        goal = goal | {"exam": learner.today + timedelta(goal["exam"])}
    learner.set_goal("words", **goal)
    assert max(learner.waits(learner.next_card()).values()) <= 4


@pytest.mark.slow
def test_intervals_stay_near_tested_ones_without_again(create_word_deck, learner, clock):
    create_word_deck("words", 250)
    learner.set_goal("words", new_per_day=30)
    for _ in range(8):
        while card := learner.next_card():
            learner.answer(card, 3, 5)
        clock.advance_time(days=1)
    assert 4 < learner.waits(next(learner.cards("is:new")))[4] < 50
    assert "Again" in check_again_usage(learner.context)
    learner.answer(learner.next_card(), 1)
    assert check_again_usage(learner.context) is None


@pytest.mark.slow
def test_distant_exam_without_minutes_keeps_recall_and_due_dates(
    create_word_deck, learner, simulated_learner
):
    create_word_deck("words", 30)
    learner.set_goal("words", exam=learner.today + timedelta(40))
    for _ in range(6):
        due_dates = {card.id: card.due for card in learner.cards()}
        session = simulated_learner.study_session()
        assert all(due_dates[card.id] <= learner.today for card in session.review_cards)
        simulated_learner.advance_days(1)
    assert simulated_learner.mean_recall > 0.88
