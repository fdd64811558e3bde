"""A simulated learner with a power-law forgetting curve, which deliberately differs from flashmt's model."""

import random
from dataclasses import dataclass, field

from flashmt.rating import Rating


@dataclass
class SimulatedSession:
    """The duration and cards of one study session. Same-day repeats are not listed."""

    seconds: float = 0.0
    new_cards: list = field(default_factory=list)
    review_cards: list = field(default_factory=list)

    @property
    def minutes(self):
        return self.seconds / 60


class PowerLawLearner:
    """Answers the cards of `learner` and advances `clock`. `duration_factor` scales the answer times."""

    def __init__(self, learner, clock, duration_factor=1.0):
        self.learner = learner
        self.clock = clock
        self.duration_factor = duration_factor
        self.rng = random.Random(1)
        self.memory_states = {}
        """The stability in days and the last review date, by card id."""

    def compute_recall(self, card_id):
        """Return today's true recall probability of a started card."""
        stability, last_review_date = self.memory_states[card_id]
        return (1 + (self.learner.today - last_review_date).days / stability) ** -0.2

    @property
    def mean_recall(self):
        return sum(map(self.compute_recall, self.memory_states)) / len(self.memory_states)

    def answer_card(self, card):
        """Answer `card` with Good or Again, drawn from its true recall. Return the duration in seconds."""
        if card.id in self.memory_states:
            recall = self.compute_recall(card.id)
            stability, _ = self.memory_states[card.id]
            is_passed = self.rng.random() < recall
            stability = stability * (1 + 25 * (1 - recall)) if is_passed else max(stability / 4, 1)
        else:
            is_passed = self.rng.random() < 0.65
            stability = 5 if is_passed else 1
        self.memory_states[card.id] = (stability, self.learner.today)
        seconds = self.duration_factor * (8 if is_passed else 14)
        self.learner.answer(card, Rating.GOOD if is_passed else Rating.AGAIN, seconds)
        self.clock.advance_time(seconds=seconds)
        return seconds

    def study_session(self):
        """Answer cards until today's queue is empty, and return the session."""
        session = SimulatedSession()
        answered_ids = set()
        while card := self.learner.next_card():
            if card.id not in answered_ids:
                (session.new_cards if card.new else session.review_cards).append(card)
            answered_ids.add(card.id)
            session.seconds += self.answer_card(card)
        return session

    def study_days(self, day_count):
        """Study on `day_count` consecutive days, ending on the day after them. Return the sessions."""
        sessions = []
        for _ in range(day_count):
            sessions.append(self.study_session())
            self.advance_days(1)
        return sessions

    def advance_days(self, day_count):
        """Set the clock to 18:00, `day_count` days later."""
        self.clock.advance_time(days=day_count)
        self.clock.now = self.clock.now.replace(hour=18, minute=0)
