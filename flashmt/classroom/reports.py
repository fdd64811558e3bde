"""Build the class report and select the words of a lesson, from the members' snapshots."""

import math
from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flashmt.classroom.hub import Hub, HubCard, HubDeck
from flashmt.classroom.member_snapshot import MemberSnapshot
from flashmt.classroom.members import HubMember, list_hub_members
from flashmt.classroom.records import (
    fetch_member_events_by_card,
    fetch_member_snapshots,
    fetch_planned_recalls,
    replace_stale_member_snapshot,
)
from flashmt.classroom.results import ClassReport, ConfusionReportRow, LearnerReportRow, Lesson, WordReportRow
from flashmt.errors import FlashmtError
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.parameters import Z_SCORE_90
from flashmt.planner.lesson import (
    predict_recall_after_review,
    predict_recall_after_teaching,
    select_items_maximizing_mean,
    select_items_maximizing_minimum,
)
from flashmt.progress import ProgressCallback
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.history import build_card_histories
from flashmt.timing import compute_study_timestamp, convert_day_to_date

LESSON_SECONDS_PER_WORD = 30
DEFAULT_REPORT_HORIZON_DAYS = 30
"""The horizon of forecasts and lessons for a deck without a future exam."""

# The thresholds at which a member counts as behind.
_SYNC_WARNING_DAYS = 7
_GRACE_PERIOD_DAYS = 2
_MAX_OVERDUE_FRACTION = 0.2
_MIN_PROGRESS_FRACTION = 0.75

# The weight, in tests, of the class's miss rate in a card's. It keeps a single miss from ranking first.
_MISS_RATE_PRIOR_TEST_COUNT = 5


class _IndexedSnapshot(NamedTuple):
    snapshot: MemberSnapshot
    card_indices: IntArray
    """The index in `ClassData.cards` of each of the snapshot's cards."""


class _CardTestCounts(NamedTuple):
    """Totals over the members, each of shape `(card_count,)`."""

    learner_counts: FloatArray
    test_counts: FloatArray
    miss_counts: FloatArray


@dataclass(frozen=True)
class ClassData:
    """Everything that a report or a lesson reads from the hub, for the selected decks."""

    name: str
    today: int
    rollover_hour: int
    """The teacher's, which converts sync times to study days."""
    members: Sequence[HubMember]
    decks: Sequence[HubDeck]
    cards: Sequence[HubCard]
    card_deck_indices: IntArray
    """The index in `decks` of each card's deck."""
    snapshots: Mapping[int, _IndexedSnapshot]
    """By member id, for the members who have joined."""
    planned_recalls: Mapping[tuple[int, int], float | None]
    """By `(member_id, deck_id)`."""


def load_class_data(
    hub: Hub, deck_id: int | None, teacher: LearnerContext, report: ProgressCallback
) -> ClassData:
    """Read the published deck `deck_id`, or all decks if it is None.

    A snapshot that cannot be parsed is recomputed from the member's events, and saved on the hub.
    """
    today = teacher.get_timestamp().day
    with hub.open_read_transaction():
        members = list_hub_members(hub)
        all_cards = hub.list_cards()
        snapshot_data = fetch_member_snapshots(hub)
        decks = [deck for deck in hub.list_decks() if deck_id in (None, deck.id)]
        planned_recalls = fetch_planned_recalls(hub)
    deck_index_by_id = {deck.id: index for index, deck in enumerate(decks)}
    cards = [card for card in all_cards if card.deck_id in deck_index_by_id]
    if not cards:
        raise FlashmtError("No cards are published yet. `flashmt class publish DECK` publishes a deck.")

    card_ids = np.array([card.id for card in cards])
    id_order = card_ids.argsort()
    snapshots = {}
    for member_index, member in enumerate(members):
        if member.last_sync_time is None:
            continue
        snapshot = MemberSnapshot.from_bytes(snapshot_data[member.id])
        if snapshot is None:
            report("Replaying answers", member_index / len(members))
            histories = build_card_histories(fetch_member_events_by_card(hub, member.id))
            snapshot = MemberSnapshot.from_histories(histories, all_cards, hub.get_latest_fit(), today)
            replace_stale_member_snapshot(hub, member.id, member.last_sync_time, snapshot.to_bytes())
        card_indices = id_order[np.searchsorted(card_ids, snapshot.cards["id"], sorter=id_order) % len(cards)]
        is_selected = card_ids[card_indices] == snapshot.cards["id"]
        snapshots[member.id] = _IndexedSnapshot(snapshot.select_cards(is_selected), card_indices[is_selected])
    return ClassData(
        name=hub.name,
        today=today,
        rollover_hour=teacher.learner_row.day_starts,
        members=members,
        decks=decks,
        cards=cards,
        card_deck_indices=np.array([deck_index_by_id[card.deck_id] for card in cards]),
        snapshots=snapshots,
        planned_recalls=planned_recalls,
    )


def build_class_report(data: ClassData, confusions: list[ConfusionReportRow]) -> ClassReport:
    """Return a row for each member in each deck, the tested cards by difficulty, and `confusions`."""
    learner_rows = [
        _build_learner_row(data, member, deck_index)
        for deck_index in range(len(data.decks))
        for member in data.members
    ]
    learner_rows.sort(key=lambda row: (row.deck, not row.behind, row.exam_recall))
    counts = _count_card_tests(data)
    class_miss_rate = counts.miss_counts.sum() / max(counts.test_counts.sum(), 1)
    smoothed_miss_rates = (counts.miss_counts + _MISS_RATE_PRIOR_TEST_COUNT * class_miss_rate) / (
        counts.test_counts + _MISS_RATE_PRIOR_TEST_COUNT
    )
    difficulty = np.array([card.difficulty for card in data.cards], dtype=float)
    ranking = np.lexsort(
        (-smoothed_miss_rates, -difficulty)
    )  # An unfitted difficulty is NaN, and sorts last.
    word_rows = [_build_word_row(data, counts, index) for index in ranking if counts.learner_counts[index]]
    return ClassReport(data.name, learner_rows, word_rows, confusions)


def build_lesson(data: ClassData, word_count: int, *, for_weakest: bool) -> Lesson:
    """Select the `word_count` notes that most raise the mean exam recall (`for_weakest`: the minimum)."""
    if not data.snapshots:
        raise FlashmtError("No learner has joined yet, so there is nobody to plan a lesson for.")
    # A word is a note with all its cards. Ties are broken by the deck's order.
    index_by_note_id: dict[int, int] = {}
    word_indices = np.array(
        [index_by_note_id.setdefault(card.note_id, len(index_by_note_id)) for card in data.cards]
    )
    recall_sums, word_gains = _compute_lesson_gains(data, word_indices)
    if for_weakest:
        selected_words = select_items_maximizing_minimum(recall_sums, word_gains, word_count)
    else:
        selected_words = select_items_maximizing_mean(word_gains, word_count)
    recall_before = recall_sums / len(data.cards)
    recall_after = (recall_sums + word_gains[:, selected_words].sum(axis=1)) / len(data.cards)
    _, first_card_indices = np.unique(word_indices, return_index=True)
    counts = _count_card_tests(data)
    return Lesson(
        words=[_build_word_row(data, counts, index) for index in first_card_indices[selected_words]],
        minutes=len(selected_words) * LESSON_SECONDS_PER_WORD / 60,
        mean_before=float(recall_before.mean()),
        mean_after=float(recall_after.mean()),
        weakest_before=float(recall_before.min()),
        weakest_after=float(recall_after.min()),
    )


def _compute_lesson_gains(data: ClassData, word_indices: IntArray) -> tuple[FloatArray, FloatArray]:
    """Predict the members' exam results, in expected cards recalled.

    Returns:
        The result without a lesson, shape `(member_count,)`, and its gain from teaching each word today,
        shape `(member_count, word_count)`.
    """
    exam_days = np.array([_get_exam_day(deck, data.today) for deck in data.decks])[data.card_deck_indices]
    days_to_exam = (exam_days - data.today).astype(float)
    difficulty = np.array([card.difficulty or 0.0 for card in data.cards])
    recall_sums = np.zeros(len(data.snapshots))
    word_gains = np.zeros((len(data.snapshots), word_indices.max() + 1))
    for member_index, (snapshot, card_indices) in enumerate(data.snapshots.values()):
        inputs = snapshot.model_inputs
        recall_without_review = snapshot.predict_recall(exam_days[card_indices])
        recall_with_review = predict_recall_after_review(
            *inputs, snapshot.compute_elapsed_days(data.today), days_to_exam[card_indices]
        )
        card_gains = predict_recall_after_teaching(inputs.parameters, difficulty, days_to_exam).copy()
        card_gains[card_indices] = recall_with_review - recall_without_review
        recall_sums[member_index] = recall_without_review.sum()
        word_gains[member_index] = np.bincount(word_indices, np.nan_to_num(card_gains))
    return recall_sums, word_gains


def _get_exam_day(deck: HubDeck, today: int) -> int:
    if deck.exam is not None and deck.exam.toordinal() >= today:
        return deck.exam.toordinal()
    return today + DEFAULT_REPORT_HORIZON_DAYS


def _build_learner_row(data: ClassData, member: HubMember, deck_index: int) -> LearnerReportRow:
    deck = data.decks[deck_index]
    card_count = int((data.card_deck_indices == deck_index).sum())
    if member.last_sync_time is None:
        return LearnerReportRow(member.name, deck.name, deck.exam, card_count, behind="has not joined")
    snapshot, card_indices = data.snapshots[member.id]
    snapshot = snapshot.select_cards(data.card_deck_indices[card_indices] == deck_index)
    started_count = len(snapshot.cards)
    exam_day = _get_exam_day(deck, data.today)
    recall = snapshot.predict_recall(exam_day)
    # The parameter uncertainty is common to all the member's cards. Given it, each card is a Bernoulli trial.
    variance = (started_count * snapshot.interpolate_recall_sd(exam_day)) ** 2 + (recall * (1 - recall)).sum()
    expected_count = float(recall.sum())
    margin = Z_SCORE_90 * math.sqrt(variance)
    denominator = max(card_count, 1)
    sync_day = min(compute_study_timestamp(member.last_sync_time, data.rollover_hour).day, data.today)
    row = LearnerReportRow(
        name=member.name,
        deck=deck.name,
        exam=deck.exam,
        cards=card_count,
        begun=started_count,
        overdue=int((snapshot.cards["due_day"] < sync_day - _GRACE_PERIOD_DAYS).sum()),
        last_studied=convert_day_to_date(int(snapshot.cards["last_day"].max())) if started_count else None,
        last_synced=convert_day_to_date(sync_day),
        recall_now=float(snapshot.predict_recall(data.today).sum()) / denominator,
        exam_recall=expected_count / denominator,
        low=max(expected_count - margin, 0) / denominator,
        high=min(expected_count + margin, started_count) / denominator,
        planned_recall=data.planned_recalls.get((member.id, deck.id)),
    )
    return replace(row, behind=_get_behind_reason(row, deck, sync_day, data.today))


def _get_behind_reason(row: LearnerReportRow, deck: HubDeck, sync_day: int, today: int) -> str:
    """Return why the member is behind, or an empty string."""
    if today - sync_day >= _SYNC_WARNING_DAYS:
        return f"no sync for {today - sync_day} days"
    if row.overdue > _MAX_OVERDUE_FRACTION * row.begun:
        return f"{row.overdue} overdue"
    publication_day = deck.publication_date.toordinal()
    if today - publication_day <= _GRACE_PERIOD_DAYS:
        return ""
    if row.cards and not row.begun:
        return "has not begun"
    if deck.exam:
        course_days = max((deck.exam - deck.publication_date).days, 1)
        elapsed_fraction = min((sync_day - publication_day) / course_days, 1)
        if row.begun < _MIN_PROGRESS_FRACTION * elapsed_fraction * row.cards:
            return f"{round(elapsed_fraction * row.cards) - row.begun} cards short of an even pace"
    return ""


def _count_card_tests(data: ClassData) -> _CardTestCounts:
    counts = _CardTestCounts(*np.zeros((3, len(data.cards))))
    for snapshot, card_indices in data.snapshots.values():
        counts.learner_counts[card_indices] += snapshot.cards["test_count"] > 0
        counts.test_counts[card_indices] += snapshot.cards["test_count"]
        counts.miss_counts[card_indices] += snapshot.cards["miss_count"]
    return counts


def _build_word_row(data: ClassData, counts: _CardTestCounts, card_index: int) -> WordReportRow:
    card = data.cards[card_index]
    return WordReportRow(
        front=card.front,
        back=card.back,
        deck=data.decks[data.card_deck_indices[card_index]].name,
        difficulty=card.difficulty,
        learners=int(counts.learner_counts[card_index]),
        missed=float(counts.miss_counts[card_index] / max(counts.test_counts[card_index], 1)),
    )
