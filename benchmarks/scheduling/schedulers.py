"""flashmt and the baseline schedulers behind one interface: `start_day`, `get_next_card`, `record_answer`.

Cards are identified by index.
"""

import math
import random
import tempfile
from collections import deque
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, override

from fsrs_rs_python import DEFAULT_PARAMETERS, FSRS, FSRSItem, FSRSReview

import flashmt
from benchmarks.scheduling.simulated_learners import compute_fsrs_transition, predict_fsrs_recall

FIRST_SESSION_TIME = datetime(2026, 2, 2, 19).astimezone().astimezone(UTC)
REPEAT_DELAY_CARDS = 12


class FlashmtScheduler:
    """flashmt, through its public API."""

    now = FIRST_SESSION_TIME

    @classmethod
    @contextmanager
    def open_collection(cls, card_count):
        """Yield a scheduler on a temporary collection with one deck of `card_count` new cards."""
        scheduler = cls()
        with (
            tempfile.TemporaryDirectory() as data_directory,
            flashmt.open(data_directory, clock=lambda: scheduler.now) as collection,
        ):
            path = Path(data_directory, "deck.csv")
            path.write_text("".join(f"word {index},its meaning {index}\n" for index in range(card_count)))
            collection.import_file(path, deck="deck", header=False)
            scheduler.learner = collection.learner("simulated")
            scheduler.card_ids = scheduler.learner.find()
            scheduler.index_by_card_id = {card_id: index for index, card_id in enumerate(scheduler.card_ids)}
            yield scheduler

    def start_day(self, day):
        self.now = FIRST_SESSION_TIME + timedelta(days=day)

    def get_next_card(self):
        card = self.learner.next_card()
        return card and self.index_by_card_id[card.id]

    def record_answer(self, card_index, rating, seconds):
        self.now += timedelta(seconds=seconds)
        self.learner.answer(self.learner.card(self.card_ids[card_index]), rating, seconds)


class LoggedAnswer(NamedTuple):
    day: int
    card_index: int
    rating: int
    seconds: float


class BaselineScheduler:
    """Shows due cards, then new cards and, from `cram_start_day` on, the others in order of strength.

    `setting` controls the review frequency. Each subclass lists its `SETTINGS` in order of increasing recall.
    """

    def __init__(self, setting, card_count, new_per_day, cram_start_day=math.inf):
        self.setting = setting
        self.card_count = card_count
        self.new_per_day = new_per_day
        self.cram_start_day = cram_start_day
        self.last_review_days = {}
        self.due_days = {}
        self.states = {}
        self.due_sort_key = self.due_days.get
        self.answer_log = []

    def start_day(self, day):
        self.day = day
        started_count = len(self.due_days)
        due_cards = [index for index, due_day in self.due_days.items() if due_day <= day]
        cram_cards = [
            index for index, due_day in self.due_days.items() if due_day > day >= self.cram_start_day
        ]
        new_cards = range(started_count, min(started_count + self.new_per_day, self.card_count))
        due_cards.sort(key=self.due_sort_key)
        cram_cards.sort(key=self.estimate_strength)
        self.queue = deque([*due_cards, *new_cards, *cram_cards])

    def get_next_card(self):
        return self.queue.popleft() if self.queue else None

    def record_answer(self, card_index, rating, seconds):
        self.answer_log.append(LoggedAnswer(self.day, card_index, rating, seconds))
        elapsed_days = self.day - self.last_review_days.get(card_index, self.day)
        interval_days = self.schedule_card(card_index, elapsed_days, rating)
        self.last_review_days[card_index] = self.day
        self.due_days[card_index] = self.day + max(round(interval_days), 1)
        if rating == 1:
            self.queue.insert(REPEAT_DELAY_CARDS, card_index)

    def schedule_card(self, card_index, elapsed_days, rating):
        """Update the card's state for an answer, and return its next interval in days."""
        raise NotImplementedError

    def estimate_strength(self, card_index):
        """Return a sort key that is low for weak cards: here, the remaining fraction of the interval."""
        due_day = self.due_days[card_index]
        return (due_day - self.day) / (due_day - self.last_review_days[card_index])


class LeitnerScheduler(BaselineScheduler):
    """A pass on a later day moves a card up a box, which doubles its interval. `setting` scales intervals."""

    SETTINGS = (8, 4, 2, 1, 0.5, 0.2, 0.05)

    @override
    def schedule_card(self, card_index, elapsed_days, rating):
        box = 0 if rating == 1 else self.states.get(card_index, 0) + (elapsed_days > 0)
        self.states[card_index] = box
        return 1 if rating == 1 else self.setting * 2**box


class Sm2Scheduler(BaselineScheduler):
    """Intervals of 1 and 6 days, then multiplied by the card's ease. `setting` scales all intervals."""

    SETTINGS = (4, 2, 1, 0.5, 0.25, 0.1, 0.03)

    @override
    def schedule_card(self, card_index, elapsed_days, rating):
        pass_count, ease, interval_days = self.states.get(card_index, (0, 2.5, 1))
        if rating == 1:
            pass_count = 0
            interval_days = 1
        elif elapsed_days or not pass_count:
            quality_deficit = 4 - rating  # 5 minus the quality of SM-2
            ease = max(ease + 0.1 - quality_deficit * (0.08 + 0.02 * quality_deficit), 1.3)
            interval_days = (1, 6, interval_days * ease)[min(pass_count, 2)]
            pass_count += 1
        self.states[card_index] = (pass_count, ease, interval_days)
        return interval_days * self.setting


class FsrsScheduler(BaselineScheduler):
    """FSRS-6, optimized on the learner's history every 30 days. `setting` is the desired retention."""

    SETTINGS = (0.78, 0.85, 0.9, 0.93, 0.96)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.weights = DEFAULT_PARAMETERS
        self.fsrs = FSRS(DEFAULT_PARAMETERS)
        self.histories = {}
        self.training_items = []
        self.training_card_indices = []

    @override
    def start_day(self, day):
        if day % 30 == 0 and len(self.training_items) > 100:
            self.weights = FSRS(DEFAULT_PARAMETERS).compute_parameters(
                self.training_items, self.training_card_indices
            )
            self.fsrs = FSRS(self.weights)
            self.states = {
                index: self.fsrs.memory_state(FSRSItem(history)) for index, history in self.histories.items()
            }
        super().start_day(day)

    @override
    def schedule_card(self, card_index, elapsed_days, rating):
        return self.update_state(card_index, elapsed_days, rating, self.setting).interval

    @override
    def estimate_strength(self, card_index):
        elapsed_days = self.day - self.last_review_days[card_index]
        return predict_fsrs_recall(self.weights, self.states[card_index], elapsed_days)

    def update_state(self, card_index, elapsed_days, rating, desired_retention):
        """Add the answer to the training data, and apply and return FSRS's transition."""
        self.histories.setdefault(card_index, []).append(FSRSReview(rating, elapsed_days))
        if elapsed_days:
            self.training_items.append(FSRSItem(self.histories[card_index]))
            self.training_card_indices.append(card_index)
        transition = compute_fsrs_transition(
            self.fsrs, self.states.get(card_index), elapsed_days, rating, desired_retention
        )
        self.states[card_index] = transition.memory
        return transition


class MemorizeScheduler(FsrsScheduler):
    """MEMORIZE (Tabibian et al.): reviews are a point process of intensity `setting * (1 - recall)`.

    The recall comes from FSRS-6, which is a more accurate model than the paper's.
    """

    SETTINGS = (0.1, 0.25, 0.6, 1.5, 4)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.rng = random.Random(0)

    @override
    def schedule_card(self, card_index, elapsed_days, rating):
        state = self.update_state(card_index, elapsed_days, rating, 0.9).memory
        interval_days = 0.0
        while interval_days < 1000:  # thinning: propose at the maximum intensity, accept at the true one
            interval_days += self.rng.expovariate(self.setting)
            if self.rng.random() > predict_fsrs_recall(self.weights, state, interval_days):
                break
        return interval_days


BASELINES = {
    "FSRS-6": FsrsScheduler,
    "SM-2": Sm2Scheduler,
    "Leitner": LeitnerScheduler,
    "MEMORIZE": MemorizeScheduler,
}
