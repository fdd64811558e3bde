"""The filter that keeps similar or synonymous words from being started on the same day."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from weakref import WeakKeyDictionary

from flashmt.language.detection import DeckLanguages
from flashmt.scheduler.context import LearnerContext
from flashmt.store.database import Database
from flashmt.store.languages import get_deck_languages
from flashmt.store.scheduling import NewCardRow
lazy from flashmt.language.similarity import build_similarity_keys
lazy from flashmt.language.tags import get_base_language
lazy from flashmt.store.neighbours import list_neighbouring_note_ids, list_notes_started_on_day
lazy from flashmt.store.words import iter_note_sides

# A word that resembles this many of its neighbours in the deck belongs to a series, and is never deferred.
_MIN_SERIES_NEIGHBOUR_COUNT = 4
_NEIGHBOUR_DISTANCE = 12
_MAX_COMPARED_NOTE_COUNT = 1000
"""Bounds the time to build a queue. Cards beyond it are not filtered."""

type _KeyCache = dict[tuple[int, DeckLanguages], set[str]]
# By study day and last change id. Unlike `Database.memoize`, it survives another thread's commit.
_cache_by_database: WeakKeyDictionary[Database, tuple[tuple[int, int], _KeyCache]] = WeakKeyDictionary()


class SimilarWordFilter:
    """Filters the new cards of one queue, across all goals. It ignores decks without a language."""

    def __init__(self, context: LearnerContext, today: int) -> None:
        self._context = context
        self._today = today
        self._languages_by_deck_id = get_deck_languages(context.db)
        self._key_cache = _ensure_key_cache(context.db, today)
        self._note_ids_by_key: defaultdict[str, set[int]] | None = None
        self._compared_count = 0

    def filter_cards(
        self, cards: Iterable[NewCardRow], blocked_note_ids: Container[int], days_until_exam: int | None
    ) -> Iterator[NewCardRow]:
        """Yield `cards` in order, except those that resemble a word that is started or yielded today.

        A deferred card stays new, so it is among the first on the next day.

        Args:
            cards: The new cards of one goal, in study order.
            blocked_note_ids: The notes that will not be started today, and so defer no other.
            days_until_exam: If too few days remain to separate them, the deferred cards are yielded last.
        """
        deferred_cards = []
        for card in cards:
            _, _, note_id = card
            if note_id in blocked_note_ids or self._try_reserve_word(card):
                yield card
            else:
                deferred_cards.append(card)
        if days_until_exam is not None and days_until_exam <= _MIN_SERIES_NEIGHBOUR_COUNT:
            yield from deferred_cards

    def _try_reserve_word(self, card: NewCardRow) -> bool:
        """Add the word of `card` to today's words, unless it resembles one. Return whether it was added."""
        card_id, deck_id, note_id = card
        if (
            not self._languages_by_deck_id[deck_id].language
            or self._compared_count >= _MAX_COMPARED_NOTE_COUNT
        ):
            return True
        self._compared_count += 1
        note_ids_by_key = self._ensure_reserved_keys()
        keys = self._load_keys(note_id, deck_id)
        if any(note_ids_by_key.get(key, set()) - {note_id} for key in keys):
            return self._is_in_series(card_id, deck_id, keys)
        for key in keys:
            note_ids_by_key[key].add(note_id)
        return True

    def _is_in_series(self, card_id: int, deck_id: int, keys: set[str]) -> bool:
        note_ids = list_neighbouring_note_ids(self._context.db, card_id, _NEIGHBOUR_DISTANCE)
        similar_count = sum(not keys.isdisjoint(self._load_keys(note_id, deck_id)) for note_id in note_ids)
        return similar_count >= _MIN_SERIES_NEIGHBOUR_COUNT

    def _ensure_reserved_keys(self) -> defaultdict[str, set[int]]:
        """Return today's notes by key, which at first are those that have been started."""
        if self._note_ids_by_key is None:
            self._note_ids_by_key = defaultdict(set)
            context = self._context
            for note_id, deck_id in list_notes_started_on_day(
                context.db, context.learner_id, self._today, _MAX_COMPARED_NOTE_COUNT
            ):
                for key in self._load_keys(note_id, deck_id):
                    self._note_ids_by_key[key].add(note_id)
        return self._note_ids_by_key

    def _load_keys(self, note_id: int, deck_id: int) -> set[str]:
        """Return the note's similarity keys, which differ from those of every other language."""
        languages = self._languages_by_deck_id[deck_id]
        if (note_id, languages) not in self._key_cache:
            language, native_language, word_on_back = languages
            keys = set()
            if language and (sides := next(iter_note_sides(self._context.db, [note_id]), None)):
                word, meaning = (sides.back, sides.front) if word_on_back else (sides.front, sides.back)
                prefix = get_base_language(language)
                keys = {
                    f"{prefix}:{key}"
                    for key in build_similarity_keys(word, meaning, language, native_language)
                }
            self._key_cache[note_id, languages] = keys
        return self._key_cache[note_id, languages]


def _ensure_key_cache(db: Database, today: int) -> _KeyCache:
    """Return the similarity keys by note id and languages, which are discarded when any content changes."""
    version = today, db.get_high_water_marks().last_change_id
    cached_version, key_cache = _cache_by_database.get(db, (None, {}))
    if cached_version != version:
        key_cache = {}
        _cache_by_database[db] = version, key_cache
    return key_cache
