"""Writes a mined text with the importer's stages, so that it is undone and synced like an import."""

import json
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from flashmt.dictionary.cards import WordNote, build_note_bundle
from flashmt.errors import FlashmtError
from flashmt.import_export.cards import write_cards
from flashmt.import_export.content import compute_content_digest
from flashmt.import_export.journal import JournalRecorder
from flashmt.import_export.lookup import NoteMatches
from flashmt.import_export.notes import write_notes
from flashmt.import_export.origin import ImportOrigin, load_source_state, save_source_state
from flashmt.language.detection import DeckLanguages
from flashmt.language.tags import get_base_language, get_language_name
from flashmt.mining.existing import build_word_guid, find_mined_note_ids
from flashmt.mining.types import MinedWord, MiningPreview, MiningSummary
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.subscriptions import ensure_subscribed
from flashmt.store.database import Database
from flashmt.store.decks import DeckRow, bulk_upsert_decks, ensure_decks, list_decks
from flashmt.store.import_queries import update_notes
from flashmt.store.languages import get_deck_languages, save_deck_languages
from flashmt.store.notes import NoteRow, get_note_rows
from flashmt.store.occurrences import sum_shared_occurrences
from flashmt.store.words import read_note_decks

type _CountMerger = Callable[[float, float], float]


def write_words(
    context: LearnerContext, preview: MiningPreview, words: Sequence[MinedWord], deck_name: str
) -> MiningSummary:
    """Add a note for each of `words` that has none, and count all toward the deck, in one transaction."""
    db = context.db
    # The text is identified by its content, since files are renamed and standard input has no name.
    origin = ImportOrigin(f"mined {preview.text_digest}", "mined", None)
    with db.transaction():
        recorder = JournalRecorder(db, [preview.filename], [origin.source_key])
        [deck_id] = ensure_decks(db, [deck_name], bulk=True).values()
        _assign_language(db, deck_id, deck_name, preview)
        deck = next(deck for deck in list_decks(db) if deck.id == deck_id)
        deck_notes = get_note_rows(db, read_note_decks(db, [deck_id])[0].tolist())
        state = load_source_state(db, origin.source_key)
        # The state is local, so on another device only a note's source tells that the text was counted.
        is_counted = deck_id in state.mined_deck_ids or any(
            note.source == origin.source_key for note in deck_notes
        )
        # Another process may have mined the same words since the preview.
        mined_ids = find_mined_note_ids(db, [word.lemma for word in words], preview.language)
        counts_by_note_id: Counter[int] = Counter()
        new_words = []
        for word in words:
            if (note_id := mined_ids.get(word.lemma, word.note_id)) is None:
                new_words.append(word)
            else:
                counts_by_note_id[note_id] += word.occurrences
        merge_counts: _CountMerger = operator.add
        if is_counted:
            merge_counts = _keep_stored_count
        elif preview.is_lookup_list:
            merge_counts = max  # An e-reader's list includes its earlier look-ups.
        recorder.add_changes(_update_counts(db, deck, deck_notes, counts_by_note_id, merge_counts), [])
        if new_words:
            _insert_notes(db, new_words, preview, origin, deck.name)
        if not is_counted:
            save_source_state(
                db, origin.source_key, replace(state, mined_deck_ids=[*state.mined_deck_ids, deck_id])
            )
        ensure_subscribed(context, [deck.name])
        recorder.save_journal()
    return MiningSummary(preview, deck.name, len(new_words), len(words) - len(new_words))


def check_deck_language(db: Database, deck_id: int, deck_name: str, language: str) -> None:
    """Raise `FlashmtError` if notes in `language`, with the word on the front, do not fit `deck_id`."""
    deck_language, _, word_on_back = get_deck_languages(db)[deck_id]
    if deck_language and get_base_language(deck_language) != get_base_language(language):
        raise FlashmtError(
            f"The deck “{deck_name}” is in {get_language_name(deck_language)}, and the text is in "
            f"{get_language_name(language)}. Choose another deck."
        )
    if word_on_back:
        raise FlashmtError(
            f"The deck “{deck_name}” has its words on the back, and mined words are on the front. "
            "Choose another deck."
        )


def _assign_language(db: Database, deck_id: int, deck_name: str, preview: MiningPreview) -> None:
    if not len(read_note_decks(db, [deck_id])[0]) or not get_deck_languages(db)[deck_id].language:
        save_deck_languages(db, {deck_id: DeckLanguages(preview.language, preview.native_language)})
    check_deck_language(db, deck_id, deck_name, preview.language)


def _keep_stored_count(stored_count: float, count: float) -> float:
    return stored_count or count


def _update_counts(
    db: Database,
    deck: DeckRow,
    deck_notes: list[NoteRow],
    counts_by_note_id: Counter[int],
    merge_counts: _CountMerger,
) -> list[NoteRow]:
    """Count existing notes toward `deck`, and return the previous rows of those that changed."""
    changes = [
        (note, note._replace(occurrences=merge_counts(note.occurrences or 0, counts_by_note_id[note.id])))
        for note in deck_notes
        if note.id in counts_by_note_id
    ]
    changes = [(old, new) for old, new in changes if old != new]
    if changes:
        update_notes(db, [new for _, new in changes])
    stored_counts = sum_shared_occurrences([deck])
    own_note_ids = {note.id for note in deck_notes}
    shared_counts = dict(stored_counts) | {
        note_id: merge_counts(stored_counts[note_id], count)
        for note_id, count in counts_by_note_id.items()
        if note_id not in own_note_ids
    }
    if shared_counts != dict(stored_counts):
        bulk_upsert_decks(
            db, deck._replace(shared_occurrences=json.dumps(shared_counts, separators=(",", ":")))
        )
    return [old for old, _ in changes]


def _insert_notes(
    db: Database, words: list[MinedWord], preview: MiningPreview, origin: ImportOrigin, deck_name: str
) -> None:
    """Insert `words`. `match_notes` is skipped: it could take a word for a correction of its synonym."""
    notes = [
        WordNote(word.front, word.meaning, word.reading, word.example, word.occurrences, word.translation)
        for word in words
    ]
    bundle = build_note_bundle(notes)
    bundle.notes = [
        note._replace(guid=build_word_guid(word.lemma, preview.language))
        for note, word in zip(bundle.notes, words, strict=True)
    ]
    digests = [compute_content_digest(note.fields, note.tags) for note in bundle.notes]
    matches = NoteMatches(digests, {"": deck_name})
    note_ids = write_notes(db, bundle, matches, origin, has_field_override=False).note_ids
    write_cards(db, bundle, matches, note_ids, reverse=False)
