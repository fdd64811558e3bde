"""`Learner`: the public API for one person's study of a collection."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from functools import cached_property

from flashmt.errors import FlashmtError
from flashmt.flags import validate_flag
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.rating import Rating
from flashmt.scheduler.answering import (
    NO_RATING,
    IntervalPreview,
    UndoEntry,
    UndoResult,
    answer_card,
    preview_intervals,
    record_card_action,
    record_confusion,
    undo_action,
)
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import DeckConfigs, Goal
from flashmt.scheduler.goals import MAX_MINUTES_PER_DAY, GoalManager
from flashmt.scheduler.queue import DayQueue
from flashmt.scheduler.rating_check import check_again_usage
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.database import Database
from flashmt.store.events import EventKind, get_last_event_time
from flashmt.study.browser import CardBrowser, CardSortOrder, HistoryEntry
from flashmt.study.cards import Card
from flashmt.study.data_loss import describe_data_losses
from flashmt.study.decks import DeckOverview, RemainingWork, build_deck_overviews, compute_remaining_work
from flashmt.study.placement import DEFAULT_PROBE_COUNT, PlacementTest
from flashmt.study.schedule import Schedule
from flashmt.study.statistics import LearnerStatistics
from flashmt.study.subscriptions import SubscriptionManager
from flashmt.timing import DAY_MS, compute_study_timestamp, convert_day_to_date
lazy from flashmt.gender.lesson import GenderLesson
lazy from flashmt.study.classrooms import LearnerClasses
lazy from flashmt.study.confusions import Confusions
lazy from flashmt.study.evaluation import Evaluation, evaluate_learner
lazy from flashmt.study.gender import create_gender_lesson, select_example_card_ids
lazy from flashmt.study.reading import LearnerReading
lazy from flashmt.study.sync import LearnerSync

_MAX_ANSWER_SECONDS = 1e9


class Learner:
    """One person's goals, queue, answers and history. `Collection.learner` creates it."""

    def __init__(self, context: LearnerContext) -> None:
        self.context = context
        self.scheduler = Scheduler(context)
        self.choices = SubscriptionManager(context)
        self.goals = GoalManager(self.scheduler)
        self.schedule = Schedule(self.scheduler)
        self._db = context.db
        self._memory_cache = self.scheduler.memory_cache
        self._browser = CardBrowser(self.scheduler)
        self._interval_preview: IntervalPreview | None = None
        self._undo_stack: list[UndoEntry] = []

    @property
    def name(self) -> str:
        return self.context.learner_row.name

    @property
    def today(self) -> date:
        """The study day, which lasts until `rollover_hour` on the next calendar day."""
        return self.context.get_today()

    @property
    def rollover_hour(self) -> int:
        """The local hour, from 0 to 23, at which a study day starts."""
        return self.context.learner_row.day_starts

    @rollover_hour.setter
    def rollover_hour(self, hour: int) -> None:
        if hour not in range(24):
            raise FlashmtError(
                f"The hour at which a study day starts must be an integer from 0 to 23, got {hour}."
            )
        self.context.update_learner(day_starts=hour)

    def iter_warnings(self) -> Iterator[str]:
        """Yield the messages to show before study: about data loss, the clock, a sync or the ratings."""
        for message in describe_data_losses(self._db):
            yield f"{message} `flashmt check` clears this warning."
        now_ms = self._db.get_time_ms()
        last_event_ms = get_last_event_time(self._db)
        if last_event_ms is not None and last_event_ms - now_ms > DAY_MS:
            clock_date = convert_day_to_date(compute_study_timestamp(now_ms, 0).day)
            last_event_date = convert_day_to_date(compute_study_timestamp(last_event_ms, 0).day)
            yield (
                f"This computer's clock ({clock_date}) is behind the last answer ({last_event_date}). "
                "If it is wrong, set it before you study, or reviews will be planned from the wrong day."
            )
        if self._memory_cache.is_history_incomplete:
            yield "A large sync has not finished. Until it has, cards may be missing or look new."
        if warning := check_again_usage(self.context):
            yield warning

    def set_goal(
        self,
        deck: str,
        *,
        recall: float | None = None,
        new_per_day: int | None = None,
        minutes: float | None = None,
        exam: date | None = None,
    ) -> None:
        """Replace the goal of `deck`, which its sub-decks inherit. The planner chooses the omitted values."""
        self.goals.set_goal(deck, Goal(recall, new_per_day, minutes, exam))

    def placement(self, deck: str, probes: int = DEFAULT_PROBE_COUNT) -> PlacementTest:
        """Start or resume a test of `deck` with at most `probes` cards. Unknown cards then come first."""
        return PlacementTest(self.context, self._browser, self._record_review, deck, probes)

    def select_gender_examples(self, deck: str, count: int = 40) -> list[Card]:
        """Return the cards of at most `count` nouns of `deck` that best teach its genders, the best first."""
        return list(self.cards(select_example_card_ids(self.context, deck, count)))

    def start_gender_lesson(self, deck: str, seed: int | None = None) -> GenderLesson:
        """Start a lesson on which endings take which article in `deck`. `seed` fixes the quizzes' order."""
        return create_gender_lesson(self.context, deck, seed)

    def more(self, minutes: float = 5, deck: str | None = None) -> int:
        """Add the best cards beyond today's plan for about `minutes` of study. Return their number."""
        if not 0 < minutes <= MAX_MINUTES_PER_DAY:
            raise FlashmtError(f"minutes must be above 0 and at most {MAX_MINUTES_PER_DAY}, got {minutes}.")
        return self._ensure_queue().add_extra_cards(60 * minutes, self._get_deck_ids(deck))

    def next_card(self, deck: str | None = None) -> Card | None:
        """Return the next card of `deck`, by default of all studied decks, or None if none is left today."""
        with self._db.pin_data_version():
            now = self.context.get_timestamp()
            card_id = self.scheduler.ensure_queue(now.day).get_next_card_id(
                now.time, self._get_deck_ids(deck)
            )
            return None if card_id is None else self.card(card_id)

    def answer(
        self, card: Card, rating: int, seconds: float | None = None, confused_with: int | None = None
    ) -> None:
        """Record `rating` (1 Again, 2 Hard, 3 Good, 4 Easy). The answer is on disk when this returns.

        `confused_with` is the id of a card that `card` was mistaken for. One undo reverts both.
        """
        self._record_review(card, EventKind.ANSWER, _validate_rating(rating), seconds, confused_with)

    def practise(
        self, card: Card, rating: int, seconds: float | None = None, confused_with: int | None = None
    ) -> None:
        """Record an answer that updates the memory state but does not count toward the daily limits."""
        self._record_review(card, EventKind.PRACTICE, _validate_rating(rating), seconds, confused_with)

    def show(self, card: Card, seconds: float | None = None) -> None:
        """Record that `card` was shown without a test. It is repeated today."""
        self._record_review(card, EventKind.SHOWING, NO_RATING, seconds)

    def waits(self, card: Card, seconds: float | None = None) -> dict[int, int]:
        """Return the interval in days for each rating, where 0 means later today.

        The next answer to `card` gets the interval that was returned, whatever its duration.
        """
        preview = preview_intervals(self.scheduler, card.id, seconds)
        self._interval_preview = preview
        return dict(preview.days_by_rating)

    def undo(self) -> UndoResult | None:
        """Undo the last answer or card action since the collection was opened, or else return None."""
        if not self._undo_stack:
            return None
        result = undo_action(self.scheduler, self._undo_stack[-1])
        self._undo_stack.pop()  # only now, so that a failed undo can be retried
        return result

    def bury(self, card_ids: Collection[int]) -> None:
        """Exclude the cards from study until tomorrow."""
        self._record_card_action(card_ids, EventKind.BURY)

    def suspend(self, card_ids: Collection[int]) -> None:
        """Exclude the cards from study until `resume` is called."""
        self._record_card_action(card_ids, EventKind.SUSPEND)

    def resume(self, card_ids: Collection[int]) -> None:
        """End the suspension of the cards."""
        self._record_card_action(card_ids, EventKind.RESUME)

    def reset(self, card_ids: Collection[int]) -> None:
        """Make the cards new again, keeping their history."""
        self._record_card_action(card_ids, EventKind.RESET)

    def set_due(self, card_ids: Collection[int], day: date) -> None:
        """Pin the cards' next review to `day`."""
        self._record_card_action(card_ids, EventKind.DUE, due_day=day.toordinal())

    def set_flag(self, card_ids: Collection[int], flag: int) -> None:
        """Set the cards' flag to `flag`, from 1 to 7 as in Anki, or remove it with 0."""
        self._record_card_action(card_ids, EventKind.FLAG, value=validate_flag(flag))

    def work_left(self, deck: str | None = None) -> RemainingWork:
        """Return today's remaining work in `deck` and its sub-decks, by default in all studied decks."""
        return compute_remaining_work(self._ensure_queue(), self._get_deck_ids(deck))

    def decks(self) -> list[DeckOverview]:
        """Return an overview of every deck, each directly before its sub-decks."""
        today = self.context.get_timestamp().day
        return build_deck_overviews(self.context, self.scheduler.ensure_queue(today), today)

    def card(self, card_id: int) -> Card:
        """Return the card with `card_id`. Raise `FlashmtError` if it does not exist."""
        return self._browser.load_card(int(card_id))

    def find(self, query: str = "", order: CardSortOrder = "position", descending: bool = False) -> list[int]:
        """Return the ids of the cards that match the search `query`, sorted by `order`."""
        return self._browser.find_card_ids(query, order, descending)

    def cards(self, query: str | Sequence[int] = "") -> Iterator[Card]:
        """Iterate over the cards that `query`, a search or a sequence of card ids, selects."""
        return self._browser.iter_cards(self.find(query) if isinstance(query, str) else query)

    def history(self, card_id: int) -> list[HistoryEntry]:
        """Return the card's events, oldest first, without those that were undone."""
        return self._browser.load_history(card_id)

    @cached_property
    def confusions(self) -> Confusions:
        return Confusions(self.context, self._browser, self._record_confusion)

    @cached_property
    def reading(self) -> LearnerReading:
        return LearnerReading(self.scheduler)

    @cached_property
    def sync(self) -> LearnerSync:
        return LearnerSync(self.scheduler)

    @cached_property
    def classes(self) -> LearnerClasses:
        return LearnerClasses(self.scheduler)

    def evaluate(self, report: ProgressCallback = ignore_progress) -> Evaluation:
        """Replay the learner's history, and score the forecasts of each day's posterior."""
        return evaluate_learner(self.context, report)

    def stats(self) -> LearnerStatistics:
        """Return the learner's study statistics."""
        return LearnerStatistics(self.context, self._memory_cache, self._browser)

    def _record_review(
        self,
        card: Card,
        kind: EventKind,
        rating: int,
        seconds: float | None,
        other_card_id: int | None = None,
    ) -> None:
        if seconds is not None and not 0 <= seconds <= _MAX_ANSWER_SECONDS:
            raise FlashmtError(f"seconds must be between 0 and {_MAX_ANSWER_SECONDS:g}, got {seconds!r}.")
        self._undo_stack.append(
            answer_card(self.scheduler, card.id, kind, rating, seconds, self._interval_preview, other_card_id)
        )

    def _record_confusion(self, card: Card, other_card_id: int) -> None:
        self._undo_stack.append(record_confusion(self.scheduler, card.id, other_card_id))

    def _record_card_action(
        self, card_ids: Collection[int], kind: EventKind, due_day: int | None = None, value: int | None = None
    ) -> None:
        if undo_entry := record_card_action(self.scheduler, card_ids, kind, due_day, value):
            self._undo_stack.append(undo_entry)

    def _ensure_queue(self) -> DayQueue:
        return self.scheduler.ensure_queue(self.context.get_timestamp().day)

    def _get_deck_ids(self, deck: str | None) -> frozenset[int]:
        return self._db.memoize(_load_deck_ids, self.context.learner_id, deck)


def _load_deck_ids(db: Database, learner_id: int, deck: str | None) -> frozenset[int]:
    """Return the ids of `deck` and its sub-decks, or of all studied decks if `deck` is None."""
    configs = db.memoize(DeckConfigs, learner_id)
    selected_configs = configs.studied_decks if deck is None else configs.get_subtree(deck)
    return frozenset(config.deck_id for config in selected_configs)


def _validate_rating(rating: int) -> int:
    if rating not in Rating:
        raise FlashmtError(f"rating must be 1 (Again), 2 (Hard), 3 (Good) or 4 (Easy), got {rating!r}.")
    return int(rating)
