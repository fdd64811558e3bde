"""A simulated class. Its learners forget by a power law that differs from flashmt's model."""

import copy
from datetime import date

import numpy as np

from flashmt.classroom.members import list_hub_members
from flashmt.classroom.records import save_member_snapshot, upload_member_events
from flashmt.progress import ignore_progress
from flashmt.rating import Rating
from flashmt.store.events import EventKind, EventRow
from flashmt.timing import DAY_MS, HOUR_MS

_UNIX_EPOCH_DAY = date(1970, 1, 1).toordinal()
_RANDOM_LESSON_COUNT = 20


class VectorizedPowerLawLearner:
    """A simulated learner whose state is one array element for each word. Days are ordinals."""

    def __init__(self, word_difficulties, rng):
        """`word_difficulties` holds each word's log decay factor, which the whole class shares."""
        word_count = len(word_difficulties)
        self.rng = rng
        self.decay_rate = np.exp(rng.normal(0, 0.4) + word_difficulties + rng.normal(0, 0.3, word_count))
        self.stability = np.zeros(word_count)  # in days; 0 for a new word
        self.last_review_day = np.zeros(word_count)

    def compute_recall(self, day, word_indices=slice(None)):
        """Return the true probability of recalling each word on `day`."""
        stability = self.stability[word_indices]
        elapsed_days = np.maximum(day - self.last_review_day[word_indices], 0.02)
        recall = (1 + elapsed_days * self.decay_rate[word_indices] / np.maximum(stability, 1e-9)) ** -0.5
        return np.where(stability > 0, recall, 0.0)

    def answer_words(self, day, word_indices):
        """Draw whether each word is recalled on `day`, and update its stability."""
        recall = self.compute_recall(day, word_indices)
        is_passed = self.rng.random(np.shape(recall)) < recall
        self.record_reviews(day, word_indices, recall, is_passed)
        return is_passed

    def compute_recall_after_lesson(self, word_indices, lesson_day, exam_day):
        """Return the deck's mean recall on `exam_day`, in expectation over the lesson's outcomes."""
        exam_recall = self.compute_recall(exam_day)
        lesson_recall = self.compute_recall(lesson_day, word_indices)
        exam_recall[word_indices] = 0
        for is_passed, probability in ((True, lesson_recall), (False, 1 - lesson_recall)):
            clone = copy.copy(self)
            clone.stability = self.stability.copy()
            clone.last_review_day = self.last_review_day.copy()
            clone.record_reviews(lesson_day, word_indices, lesson_recall, is_passed)
            exam_recall[word_indices] += probability * clone.compute_recall(exam_day, word_indices)
        return exam_recall.mean()

    def record_reviews(self, day, word_indices, recall, is_passed):
        """Update the stability of words that were reviewed at the probability `recall`."""
        stability = self.stability[word_indices]
        self.stability[word_indices] = np.where(
            is_passed, stability * (1 + 14 * (1 - recall)), 2.5 + 0.25 * stability
        )
        self.last_review_day[word_indices] = day


def simulate_event_rows(learner, card_ids, days, new_per_day, study_probability):
    """Return a learner's hub events under a doubling schedule, so that a large class needs no collections.

    The learner studies on each of `days` with `study_probability`, and then starts `new_per_day` words.
    """
    due_days = np.full(len(card_ids), np.inf)
    interval_days = np.zeros(len(card_ids))
    started_count = 0
    rows = []
    for day in days:
        if learner.rng.random() > study_probability:
            continue
        due_days[started_count : started_count + new_per_day] = day
        started_count += new_per_day
        word_indices = np.flatnonzero(due_days <= day)
        is_passed = learner.answer_words(day, word_indices)
        growth_factors = learner.rng.uniform(1.8, 2.8, len(word_indices))
        interval_days[word_indices] = np.where(
            is_passed, np.ceil(interval_days[word_indices] * growth_factors), 1
        )
        due_days[word_indices] = day + interval_days[word_indices]
        time = (day - _UNIX_EPOCH_DAY) * DAY_MS + 12 * HOUR_MS
        for word_index, is_word_passed in zip(word_indices.tolist(), is_passed.tolist(), strict=True):
            for rating in [Rating.GOOD] if is_word_passed else [Rating.AGAIN, Rating.GOOD]:
                time += 8000
                event = EventRow(
                    learner_id=0,
                    card_id=card_ids[word_index],
                    sequence=time,
                    device=1,
                    kind=EventKind.ANSWER.value,
                    time=time,
                    zone_offset=0,
                    day=day,
                    rating=rating.value,
                    duration=6000,
                    due=int(due_days[word_index]),
                )
                rows.append(event[1:])  # A hub event has no learner id.
    return rows


def enroll_simulated_members(classroom, word_difficulties, member_count, days, rng, new_per_day_range=(3, 9)):
    """Invite simulated learners, upload their events on `days`, and return the learners by name.

    Their snapshots are left empty, so that the first report computes them. They last synced after `days`.
    """
    classroom.invite([f"pupil {index:04}" for index in range(member_count)])
    sync_time = (days[-1] + 1 - _UNIX_EPOCH_DAY) * DAY_MS + 12 * HOUR_MS
    learners = {}
    with classroom.connect_hub() as hub:
        card_ids = [card.id for card in hub.list_cards()]
        for member in list_hub_members(hub):
            learner = learners[member.name] = VectorizedPowerLawLearner(word_difficulties, rng)
            new_per_day = rng.integers(*new_per_day_range)
            rows = simulate_event_rows(learner, card_ids, days, new_per_day, rng.uniform(0.5, 1))
            upload_member_events(hub, member.id, rows, ignore_progress)
            save_member_snapshot(hub, member.id, sync_time, "", b"")
    return learners


def get_word_index(row):
    """Return N for a card or report row whose front is `wordN`."""
    return int(row.front.removeprefix("word"))


def measure_lesson_gains(classroom, learners, today, exam_day, word_count, rng):
    """Return, for each selection strategy, the true gains in the mean and in the minimum exam recall."""
    recall_before = np.array([learner.compute_recall(exam_day).mean() for learner in learners.values()])

    def compute_gains(word_indices):
        recall_after = np.array(
            [
                learner.compute_recall_after_lesson(np.array(word_indices), today, exam_day)
                for learner in learners.values()
            ]
        )
        return np.array(
            [recall_after.mean() - recall_before.mean(), recall_after.min() - recall_before.min()]
        )

    deck_size = len(next(iter(learners.values())).decay_rate)
    random_lessons = [rng.choice(deck_size, word_count, replace=False) for _ in range(_RANDOM_LESSON_COUNT)]
    return {
        "average": compute_gains([*map(get_word_index, classroom.lesson(word_count).words)]),
        "weakest": compute_gains([*map(get_word_index, classroom.lesson(word_count, weakest=True).words)]),
        "hardest": compute_gains([*map(get_word_index, classroom.report().words[:word_count])]),
        "random": np.mean([*map(compute_gains, random_lessons)], axis=0),
    }


def measure_late_joiner_losses(member_device, standalone_device, learner, days=14):
    """Give two devices the same answers for `days` days, as scheduled by `member_device`.

    Returns:
        The log loss of each device's forecasts, shape `(test_count, 2)`. It is the expected loss under the
        learner's true recall, which removes the noise of single outcomes.
    """
    standalone_id_by_front = {card.front: card.id for card in standalone_device.learner.cards()}
    losses = []
    for _ in range(days):
        today = member_device.learner.today.toordinal()
        answered_ids = set()
        while card := member_device.learner.next_card():
            true_recall = learner.compute_recall(today, get_word_index(card))
            standalone_card = standalone_device.learner.card(standalone_id_by_front[card.front])
            is_passed = bool(learner.answer_words(today, get_word_index(card)))
            if not card.new and card.id not in answered_ids:
                forecasts = (card.recall, standalone_card.recall)
                losses.append(
                    [
                        -np.log([forecast, 1 - forecast]) @ [true_recall, 1 - true_recall]
                        for forecast in forecasts
                    ]
                )
            answered_ids.add(card.id)
            for device, device_card in ((member_device, card), (standalone_device, standalone_card)):
                device.clock.advance_time(seconds=8)
                device.learner.answer(device_card, Rating.GOOD if is_passed else Rating.AGAIN, seconds=6)
        for device in (member_device, standalone_device):
            device.clock.now = device.clock.now.replace(hour=18, minute=0)
            device.clock.advance_time(days=1)
    return np.array(losses)
