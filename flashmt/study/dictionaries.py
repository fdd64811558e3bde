"""`collection.dictionaries`: installing dictionaries, looking words up, and making notes of them."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from flashmt.dictionary.cards import (
    WORD_NOTE_TYPE,
    WordNote,
    build_homograph_note,
    convert_note_to_fields,
    orient_note,
)
from flashmt.dictionary.entries import Entry
from flashmt.dictionary.frequency_list import DEFAULT_WORD_COUNT, check_frequency_request
from flashmt.dictionary.index import DictionaryInfo
from flashmt.dictionary.library import DictionaryLibrary, parse_pair
from flashmt.errors import FlashmtError
from flashmt.language.detection import DeckLanguages
from flashmt.language.tags import get_base_language, get_language_name, normalize_language_tag
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.store.database import Database
from flashmt.store.decks import (
    ensure_decks,
    is_within_deck,
    list_deck_card_ids,
    list_decks,
    validate_deck_name,
)
from flashmt.store.languages import find_inherited_languages, get_deck_languages, save_deck_languages
from flashmt.study.learner import Learner
from flashmt.study.notes import Note, NoteManager
lazy from flashmt.mining.frequency_deck import generate_frequency_deck
lazy from flashmt.mining.types import MiningSummary


class NoteDraft(NamedTuple):
    """A note from the dictionary that is not added yet. `note.front` is the word, whatever the deck."""

    note: WordNote
    language: str
    native_language: str | None

    @classmethod
    def from_entries(cls, entries: list[Entry]) -> NoteDraft:
        """Return the draft for the first of `entries`."""
        return cls(build_homograph_note(entries), entries[0].language, entries[0].native_language)


class DictionaryManager:
    """The dictionaries of a data directory, which all its learners share."""

    def __init__(
        self,
        db: Database,
        data_directory: Path,
        notes: NoteManager,
        get_default_learner: Callable[[], Learner],
    ) -> None:
        self._get_default_learner = get_default_learner
        self._db = db
        self._notes = notes
        self.library = DictionaryLibrary(data_directory)

    def add(
        self,
        source: str | os.PathLike[str],
        language: str | None = None,
        native_language: str | None = None,
        *,
        report: ProgressCallback = ignore_progress,
    ) -> DictionaryInfo:
        """Index a dictionary. If that fails, nothing is changed.

        Args:
            source: A path, or a pair such as "es-en", which is downloaded from WikDict.
            language: The language of the words in a file. By default, the file tells it.
            native_language: The language of the meanings in a file.
            report: The progress callback.
        """
        path = Path(source).expanduser() if Path(source).parts[:1] == ("~",) else Path(source)
        if isinstance(source, str) and (pair := parse_pair(source)) and not path.exists():
            for tag, pair_tag in zip((language, native_language), pair, strict=True):
                if tag and get_base_language(normalize_language_tag(tag)) != get_base_language(pair_tag):
                    raise FlashmtError(f"The language “{tag}” contradicts the pair {source}.")
            return self.library.download(*pair, report)
        return self.library.add_file(path, language, native_language, report)

    def list_installed(self) -> list[DictionaryInfo]:
        """Return the readable dictionaries in order of precedence: the last added first."""
        return self.library.list_dictionaries()[0]

    def remove(self, name: str) -> None:
        """Remove the dictionary `name`. Its source file and the notes made from it stay."""
        self.library.remove(name)

    def look_up(
        self, word: str, language: str | None = None, native_language: str | None = None
    ) -> list[Entry]:
        """Return the entries for `word` in any inflected form, the likeliest first, or an empty list.

        Without `language`, the word decides among the installed dictionaries.

        Raises:
            MissingDictionaryError: There is no dictionary for `language`.
        """
        with self.library.open_for_words([word], language, native_language) as dictionary:
            return dictionary.look_up(word)

    def get_deck_languages(self, deck: str) -> DeckLanguages:
        """Return the languages of `deck`, or those that it would inherit if it does not exist."""
        return find_inherited_languages(self._db, deck)

    def draft_note(self, word: str, deck: str, language: str | None = None) -> NoteDraft:
        """Return the note for `word` in `language`, which defaults to that of `deck`.

        Raises:
            FlashmtError: There is no dictionary, or it does not have `word`.
        """
        deck_languages = self.get_deck_languages(deck)
        entries = self.look_up(word, language or deck_languages.language, deck_languages.native_language)
        if not entries:
            raise FlashmtError(f"“{word[:60]}” is not in the dictionary.")
        return NoteDraft.from_entries(entries)

    def suggest_note(self, text: str, deck: str) -> NoteDraft | None:
        """Return the note for `text` if it is a word, and `deck` is empty or has such words on the front.

        Raises:
            MissingDictionaryError: The language of `deck` has no dictionary.
        """
        language, native_language, word_on_back = self.get_deck_languages(deck)
        if word_on_back or "{{" in text or (language is None and self._has_notes(deck)):
            return None
        try:
            entries = self.look_up(text, language, native_language)
        except FlashmtError:
            if language:
                raise
            return None
        return NoteDraft.from_entries(entries) if entries else None

    def add_draft(self, draft: NoteDraft, deck: str, tags: Iterable[str] = ()) -> Note:
        """Add `draft` to `deck`. A deck that is missing or empty takes its languages."""
        with self._db.transaction():
            deck_id = ensure_decks(self._db, [deck])[deck]
            languages = get_deck_languages(self._db)[deck_id]
            if languages.language is None:
                if not self._has_notes(deck):
                    save_deck_languages(
                        self._db, {deck_id: DeckLanguages(draft.language, draft.native_language)}
                    )
            elif get_base_language(languages.language) != get_base_language(draft.language):
                raise FlashmtError(
                    f"The deck “{deck}” is in {get_language_name(languages.language)}, and the word is in "
                    f"{get_language_name(draft.language)}. Choose another deck."
                )
            fields = convert_note_to_fields(orient_note(draft.note, word_on_back=languages.word_on_back))
            return self._notes.add_fields(deck, WORD_NOTE_TYPE, fields, tags)

    def add_word(self, word: str, deck: str, language: str | None = None, tags: Iterable[str] = ()) -> Note:
        """Call `draft_note`, and then `add_draft`."""
        return self.add_draft(self.draft_note(word, deck, language), deck, tags)

    def generate_deck(
        self,
        language: str,
        word_count: int = DEFAULT_WORD_COUNT,
        deck: str | None = None,
        *,
        native_language: str | None = None,
        learner: Learner | None = None,
        report: ProgressCallback = ignore_progress,
    ) -> MiningSummary:
        """Add the most frequent words of `language`, weighted by frequency. `undo_import` reverts it.

        Args:
            language: A BCP 47 tag.
            word_count: The number of words, including those that the collection already has.
            deck: The target deck. Defaults to a name such as "Frequent Spanish".
            native_language: The language of the meanings, if there are dictionaries for several.
            learner: Who subscribes to the deck. Defaults to the collection's default learner.
            report: The progress callback.
        """
        language = normalize_language_tag(language)
        check_frequency_request(language, word_count)
        deck = f"Frequent {get_language_name(language)}" if deck is None else deck
        validate_deck_name(deck)
        native_language = native_language or self.get_deck_languages(deck).native_language
        with self.library.open_language(language, native_language) as dictionary:
            context = (learner or self._get_default_learner()).context
            return generate_frequency_deck(context, dictionary, language, word_count, deck, report)

    def _has_notes(self, deck: str) -> bool:
        deck_ids = [row.id for row in list_decks(self._db) if is_within_deck(row.name, deck)]
        return bool(deck_ids and list_deck_card_ids(self._db, deck_ids))
