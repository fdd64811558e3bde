"""Completes a list of words without meanings from the dictionary."""

from collections.abc import Sequence

from flashmt.dictionary.cards import WordNote, build_homograph_note, build_note_bundle, orient_note
from flashmt.dictionary.library import DictionaryLibrary, MissingDictionaryError
from flashmt.errors import FlashmtError
from flashmt.formats.bundle import ImportNotice, NoteBundle, TableLayout, truncate_excerpt
from flashmt.formats.tables.bare_words import BareWord, BareWordListError
from flashmt.language.headwords import split_article
from flashmt.progress import ProgressCallback
from flashmt.store.database import Database
from flashmt.store.language_assignment import LanguageChoice
from flashmt.store.languages import find_inherited_languages

MAX_BARE_WORD_COUNT = 100_000

_MAX_QUOTED_WORD_COUNT = 5


def complete_bare_words(
    db: Database,
    error: BareWordListError,
    deck_name: str,
    choice: LanguageChoice | None,
    report: ProgressCallback,
) -> tuple[NoteBundle, LanguageChoice | None]:
    """Return a note for each lemma among `error.words` and a notice for each other word, and their languages.

    Args:
        db: The collection, beside which the dictionaries are.
        error: The reader's refusal, which is repeated if no word can be looked up.
        deck_name: The target deck, whose languages apply if `choice` is None.
        choice: The languages that the user gave. Without these or the deck's, the words decide.
        report: The progress callback.
    """
    deck_languages = find_inherited_languages(db, deck_name)
    language, native_language = choice or deck_languages[:2]
    library = DictionaryLibrary(db.path.parent)
    words = error.words
    texts = [word.text for word in words]
    try:
        if len(words) > MAX_BARE_WORD_COUNT:
            raise FlashmtError(f"It has {len(words):,} words, and the limit is {MAX_BARE_WORD_COUNT:,}.")
        with library.open_for_words(texts, language, native_language) as dictionary:
            entries_by_text = dictionary.look_up_many(texts, report)
        found_count = sum(bool(entries_by_text[text]) for text in texts)
        # Unknown lines of several words are more likely to be cards with a space between their sides.
        if not found_count or 2 * sum(" " in text and not entries_by_text[text] for text in texts) > len(
            texts
        ):
            quoted_words = ", ".join(
                [text for text in texts if not entries_by_text[text]][:_MAX_QUOTED_WORD_COUNT]
            )
            raise FlashmtError(
                f"The dictionary has {found_count:,} of them, and not {truncate_excerpt(quoted_words)}."
            )
    except FlashmtError as lookup_error:
        if isinstance(lookup_error, MissingDictionaryError) and _is_word_list(texts, lookup_error.language):
            raise FlashmtError(f"The file lists words without meanings. {lookup_error}") from lookup_error
        raise FlashmtError(f"{error} If it lists words to look up: {lookup_error}") from error

    skipped_notices = []
    notes_by_front: dict[str, tuple[BareWord, WordNote]] = {}
    for word in words:
        if not (entries := entries_by_text[word.text]):
            skipped_notices.append(_build_notice(word, "is not in the dictionary"))
            continue
        note = build_homograph_note(entries, word.occurrences)
        first_word, first_note = notes_by_front.setdefault(note.front, (word, note))
        if first_word is not word:
            skipped_notices.append(_build_notice(word, f"is the same word as line {first_word.line_number}"))
            if word.occurrences:
                occurrences = (first_note.occurrences or 0) + word.occurrences
                notes_by_front[note.front] = first_word, first_note._replace(occurrences=occurrences)
    bundle = _build_bundle(list(notes_by_front.values()), word_on_back=deck_languages.word_on_back)
    bundle.skipped_notices = skipped_notices
    if choice or not deck_languages.language:
        choice = LanguageChoice(
            language or dictionary.language, native_language or dictionary.native_language
        )
    return bundle, choice


def _is_word_list(texts: Sequence[str], language: str | None) -> bool:
    """Return whether most of `texts` are one word, apart from an article of `language`."""
    return 2 * sum(split_article(text, language)[1].isalpha() for text in texts) > len(texts)


def _build_bundle(pairs: Sequence[tuple[BareWord, WordNote]], *, word_on_back: bool) -> NoteBundle:
    bundle = build_note_bundle([orient_note(note, word_on_back=word_on_back) for _, note in pairs])
    bundle.notes = [
        note._replace(line_number=word.line_number)
        for note, (word, _) in zip(bundle.notes, pairs, strict=True)
    ]
    bundle.table_layout = TableLayout(bundle.note_types[0].fields, "front", "back")
    return bundle


def _build_notice(word: BareWord, reason: str) -> ImportNotice:
    return ImportNotice(word.line_number, reason, truncate_excerpt(word.text))
