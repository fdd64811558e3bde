"""Study sessions: the source of the study screen's cards, and the answers given so far."""

from collections import deque
from typing import NamedTuple, Self, override

from flashmt.errors import FlashmtError
from flashmt.language.tags import get_language_name
from flashmt.rating import Rating
from flashmt.scheduler.answering import UndoResult
from flashmt.study.cards import Card
from flashmt.study.decks import RemainingWork
from flashmt.study.learner import Learner
from flashmt.study.placement import DEFAULT_PROBE_COUNT
from flashmt.text import pluralize
from flashmt.tui.formatting import format_duration_minutes
lazy from flashmt.study.browser import build_search_term

SHOWN_RATING = 0
"""The pseudo-rating of a card that was shown with its answer and not tested."""

_MAX_COUNTED_ANSWER_SECONDS = 60.0
_ANSWER_ACTIONS = ("answer", "practice", "showing", "probe")


class SessionAnswer(NamedTuple):
    """One answer of a session. `is_new` is the card's state before the answer."""

    card_id: int
    rating: int
    seconds: float
    is_new: bool


class StudySession:
    """A session of today's planned cards, from the deck named `deck` or from all decks."""

    is_planned = True
    _default_answer_seconds = 8.0

    def __init__(self, learner: Learner, deck: str | None = None) -> None:
        self.learner = learner
        self._deck_config = learner.choices.get_deck_config(deck) if deck else None
        self.answers: list[SessionAnswer] = []

    @property
    def deck(self) -> str | None:
        """The deck's current name, which another process or a sync can change during the session."""
        if not (config := self._deck_config):
            return None
        return self.learner.choices.get_deck_name(config.deck_id) or config.deck_name

    @property
    def _is_deck_deleted(self) -> bool:
        return bool(self._deck_config and not self.learner.choices.get_deck_name(self._deck_config.deck_id))

    @property
    def title(self) -> str:
        """The title of the study and summary screens."""
        return self.deck or "All decks"

    @property
    def completion_message(self) -> str:
        """The headline of the summary screen."""
        return "Done for today" if self.answers else "Nothing is due"

    def summarize_answers(self) -> dict[str, str]:
        """Return the summary screen's statistics by label, computed from each card's first answer."""
        first_answers = {answer.card_id: answer for answer in reversed(self.answers)}.values()
        duration = format_duration_minutes(self._total_seconds / 60)
        statistics = {"Studied": f"{pluralize(len(first_answers), 'card')} in {duration}"}
        if new_count := sum(answer.is_new for answer in first_answers):
            statistics["New"] = pluralize(new_count, "card")
        if review_count := len(first_answers) - new_count:
            pass_count = sum(answer.rating > Rating.AGAIN for answer in first_answers if not answer.is_new)
            statistics["Remembered"] = f"{pass_count:,} of {review_count:,} ({pass_count / review_count:.0%})"
        return statistics

    def get_next_card(self) -> Card | None:
        """Return the next card, or None if the session is complete."""
        return None if self._is_deck_deleted else self.learner.next_card(self.deck)

    def get_remaining_work(self) -> RemainingWork:
        """Return the remaining card counts and their estimated duration."""
        return RemainingWork() if self._is_deck_deleted else self.learner.work_left(self.deck)

    def grade_card(self, card: Card, rating: int, seconds: float, confused_with: int | None = None) -> None:
        """Save an answer to `card` that took `seconds`. `rating` is a `Rating` or `SHOWN_RATING`.

        `confused_with` is the id of the card that it was mistaken for, if any.
        """
        if rating == SHOWN_RATING:
            self.learner.show(card, seconds)
        else:
            self._record_answer(card, rating, seconds, confused_with)
        counted_seconds = min(seconds, _MAX_COUNTED_ANSWER_SECONDS)
        self.answers.append(SessionAnswer(card.id, rating, counted_seconds, card.new))

    def bury_card(self, card: Card) -> None:
        """Hide `card` until the next study day."""
        self.learner.bury([card.id])
        self._remove_pending_card(card.id)

    def suspend_card(self, card: Card) -> None:
        """Hide `card` until it is resumed."""
        self.learner.suspend([card.id])
        self._remove_pending_card(card.id)

    def undo_last_action(self) -> UndoResult | None:
        """Undo the learner's last answer or card action. Return None if there is none."""
        result = self.learner.undo()
        last_card_ids = [answer.card_id for answer in self.answers[-1:]]
        if result and result.action in _ANSWER_ACTIONS and last_card_ids and last_card_ids == result.card_ids:
            self.answers.pop()
        return result

    def should_prompt_for_leech(self, card: Card) -> bool:
        """Return whether `card` is a leech that just failed its first answer, so it prompts only once."""
        ratings = [answer.rating for answer in self.answers if answer.card_id == card.id]
        return ratings == [Rating.AGAIN] and not card.new and self.learner.schedule.is_leech(card)

    @property
    def _total_seconds(self) -> float:
        return sum(answer.seconds for answer in self.answers)

    @property
    def _mean_answer_seconds(self) -> float:
        return (self._total_seconds + self._default_answer_seconds) / (len(self.answers) + 1)

    def _record_answer(self, card: Card, rating: int, seconds: float, confused_with: int | None) -> None:
        self.learner.answer(card, rating, seconds, confused_with)

    def _remove_pending_card(self, card_id: int) -> None:
        """Remove `card_id` from the session's own queue. A planned session has none."""


class DrillSession(StudySession):
    """A session that repeats each of `card_ids`, due or not, until it is passed."""

    is_planned = False

    def __init__(self, learner: Learner, card_ids: list[int], name: str) -> None:
        super().__init__(learner)
        self._name = name
        self._pending_card_ids = deque(card_ids)

    @classmethod
    def from_query(cls, learner: Learner, query: str, name: str = "", deck: str | None = None) -> Self:
        """Create a drill of the unsuspended cards in `deck` that match `query`, by ascending recall."""
        # A separate search, because `query` may contain `or`.
        eligible_ids = set(learner.find(f"-is:suspended {build_search_term('deck', deck) if deck else ''}"))
        card_ids = learner.choices.filter_by_direction(
            [card_id for card_id in learner.find(query, "recall") if card_id in eligible_ids]
        )
        if not card_ids:
            raise FlashmtError(f"There is nothing to drill: no card matches “{query}”.")
        return cls(learner, card_ids, name or query)

    @property
    @override
    def title(self) -> str:
        return f"Drill: {self._name}"

    @property
    @override
    def completion_message(self) -> str:
        return "Drill done"

    @override
    def get_next_card(self) -> Card | None:
        while self._pending_card_ids:
            if card := next(self.learner.cards([self._pending_card_ids[0]]), None):
                return card
            self._pending_card_ids.popleft()  # The card was deleted during the drill.
        return None

    @override
    def get_remaining_work(self) -> RemainingWork:
        card_count = len(self._pending_card_ids)
        return RemainingWork(review_count=card_count, seconds=card_count * self._mean_answer_seconds)

    @override
    def grade_card(self, card: Card, rating: int, seconds: float, confused_with: int | None = None) -> None:
        super().grade_card(card, rating, seconds, confused_with)
        self._remove_pending_card(card.id)
        if rating <= Rating.AGAIN:
            self._pending_card_ids.append(card.id)

    @override
    def undo_last_action(self) -> UndoResult | None:
        result = super().undo_last_action()
        if result and result.action != "confusion" and len(result.card_ids) == 1:
            self._remove_pending_card(result.card_ids[0])
            self._pending_card_ids.appendleft(result.card_ids[0])
        return result

    @override
    def _record_answer(self, card: Card, rating: int, seconds: float, confused_with: int | None) -> None:
        self.learner.practise(card, rating, seconds, confused_with)

    @override
    def _remove_pending_card(self, card_id: int) -> None:
        if card_id in self._pending_card_ids:
            self._pending_card_ids.remove(card_id)


class PlacementSession(StudySession):
    """A placement test of the new cards in `deck`."""

    is_planned = False
    _default_answer_seconds = 4.5

    def __init__(self, learner: Learner, deck: str) -> None:
        super().__init__(learner, deck)
        # A completed test is extended by another `DEFAULT_PROBE_COUNT` probes.
        completed_test_count = learner.placement(deck).answered_count // DEFAULT_PROBE_COUNT
        self._placement_test = learner.placement(deck, (completed_test_count + 1) * DEFAULT_PROBE_COUNT)

    @property
    @override
    def title(self) -> str:
        return f"Placement: {self.deck}"

    @property
    @override
    def completion_message(self) -> str:
        return "Placement done" if self.answers else "No new cards to place"

    @override
    def summarize_answers(self) -> dict[str, str]:
        known_count = sum(answer.rating > Rating.AGAIN for answer in self.answers)
        words = self._placement_test.estimate_known_words()
        statistics = {
            "You knew": f"{known_count} of the {len(self.answers)} asked",
            "Probably known": f"{self._placement_test.expected_known_count:,.0f} more, which now come last",
            "Known in this deck": f"{words.known.format_count()} of {words.word_count:,}",
        }
        for size in self._placement_test.estimate_vocabulary():
            label = f"{get_language_name(size.language)} vocabulary"
            statistics[label] = f"{size.known.format_count()} of {size.word_count:,}"
        return statistics

    @override
    def get_next_card(self) -> Card | None:
        return self._placement_test.next_card()

    @override
    def get_remaining_work(self) -> RemainingWork:
        probe_count = self._placement_test.max_probe_count - self._placement_test.answered_count
        return RemainingWork(new_count=probe_count, seconds=probe_count * self._mean_answer_seconds)

    @override
    def _record_answer(self, card: Card, rating: int, seconds: float, confused_with: int | None) -> None:
        if confused_with is not None:  # Before the probe, so that the first undo reverts the probe.
            self.learner.confusions.record(card, confused_with)
        self._placement_test.answer(card, rating > Rating.AGAIN, seconds)
