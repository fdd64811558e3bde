"""Assigns languages to decks, from the user's choice or from the decks' words."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.language.detection import (
    DeckLanguages,
    complete_deck_languages,
    detect_deck_languages,
    get_locale_language,
)
from flashmt.language.tags import find_tag_by_name, get_base_language, normalize_language_tag
from flashmt.rendering.field_roles import find_language
from flashmt.store.database import Database
from flashmt.store.decks import DeckRow, get_deck_key, list_decks
from flashmt.store.languages import (
    DETECTED_LANGUAGES_METADATA_NAME,
    get_deck_languages,
    resolve_stored_languages,
    save_deck_languages,
)
from flashmt.store.words import iter_note_sides, read_note_decks

_MAX_SAMPLE_SIZE = 150
_MIN_INDEPENDENT_NOTE_COUNT = 30  # A smaller deck is detected together with the others under its parent.


class _Sample(NamedTuple):
    fronts: list[str]
    backs: list[str]


class LanguageChoice(NamedTuple):
    """The tags that a user gave. None as `language` means "not vocabulary"."""

    language: str | None
    native_language: str | None


def parse_language_choice(language: str | None, native_language: str | None) -> LanguageChoice | None:
    """Validate a user's tags, of which `language` may be "none". Return None if neither is given."""
    if language is None:
        if native_language is not None:
            raise FlashmtError(
                f"The native language “{native_language}” also needs the language being learned."
            )
        return None
    if language.strip().lower() == "none":
        return LanguageChoice(None, None)
    return LanguageChoice(
        normalize_language_tag(language), normalize_language_tag(native_language) if native_language else None
    )


def set_languages(db: Database, deck_ids: Collection[int], choice: LanguageChoice) -> None:
    """Store `choice` for `deck_ids`, detecting the side of the word and any missing native language."""
    language, native_language = choice
    note_ids_by_deck = _group_notes_by_deck(db, deck_ids)
    all_note_ids = [note_id for note_ids in note_ids_by_deck.values() for note_id in note_ids]

    def complete_languages(note_ids: Sequence[int]) -> DeckLanguages:
        if language is None:
            return DeckLanguages()
        return complete_deck_languages(*_load_sample(db, note_ids), language, native_language)

    languages_by_id = dict.fromkeys(deck_ids, complete_languages(all_note_ids))
    for deck_id, note_ids in note_ids_by_deck.items():
        if _MIN_INDEPENDENT_NOTE_COUNT <= len(note_ids) < len(all_note_ids):
            languages_by_id[deck_id] = complete_languages(note_ids)
    save_deck_languages(db, languages_by_id)


def detect_and_save_languages(db: Database, deck_ids: Collection[int]) -> None:
    """Detect and store the languages of those of `deck_ids` that have none stored or inherited."""
    decks = [deck for deck in _list_unassigned_decks(db) if deck.id in deck_ids]
    detected = _detect_languages(db, decks, _group_notes_by_deck(db, [deck.id for deck in decks]))
    if languages_by_id := {
        deck_id: languages for deck_id, languages in detected.items() if languages.language
    }:
        save_deck_languages(db, languages_by_id)


def refresh_detected_languages(db: Database) -> None:
    """Detect the languages of the decks that have none stored, if they are new or have grown by half.

    The result is local metadata, so that it never overrides a choice made on another device.
    """
    decks = _list_unassigned_decks(db)
    note_ids_by_deck = _group_notes_by_deck(db, [deck.id for deck in decks])
    entries = db.get_metadata(DETECTED_LANGUAGES_METADATA_NAME) or {}
    if all(len(ids) < 1.5 * entries.get(str(deck_id), [0])[0] for deck_id, ids in note_ids_by_deck.items()):
        return
    detected = _detect_languages(db, decks, note_ids_by_deck)
    previous_languages = get_deck_languages(db)
    db.set_metadata(
        DETECTED_LANGUAGES_METADATA_NAME,
        {
            str(deck_id): [len(note_ids_by_deck.get(deck_id, ())), *languages]
            for deck_id, languages in detected.items()
        },
    )
    if any(languages != previous_languages[deck_id] for deck_id, languages in detected.items()):
        db.invalidate_cache()


def _list_unassigned_decks(db: Database) -> list[DeckRow]:
    decks = list_decks(db)
    stored_by_id = resolve_stored_languages(decks)
    return [deck for deck in decks if stored_by_id[deck.id] is None]


def _group_notes_by_deck(db: Database, deck_ids: Collection[int]) -> dict[int, list[int]]:
    if not deck_ids:
        return {}
    note_ids, note_deck_ids = read_note_decks(db, deck_ids)
    note_ids_by_deck = defaultdict(list)
    for note_id, deck_id in zip(note_ids.tolist(), note_deck_ids.tolist(), strict=True):
        note_ids_by_deck[deck_id].append(note_id)
    return dict(note_ids_by_deck)


def _load_sample(db: Database, note_ids: Sequence[int]) -> _Sample:
    sides = list(iter_note_sides(db, note_ids[:: len(note_ids) // _MAX_SAMPLE_SIZE + 1]))
    return _Sample([note.front for note in sides], [note.back for note in sides])


def _detect_languages(
    db: Database, decks: Collection[DeckRow], note_ids_by_deck: dict[int, list[int]]
) -> dict[int, DeckLanguages]:
    """Return the detected languages of those of `decks` that have notes."""
    native_counts = Counter(deck.native_language for deck in list_decks(db) if deck.native_language)
    native_languages = [get_base_language(tag) for tag, _ in native_counts.most_common(1) if tag]
    native_languages += [get_locale_language(), "en"]
    groups = defaultdict(list)
    for deck in decks:
        if note_ids := note_ids_by_deck.get(deck.id):
            key = get_deck_key(deck.name)
            is_independent = len(note_ids) >= _MIN_INDEPENDENT_NOTE_COUNT or len(key) == 1
            groups[key if is_independent else (*key[:-1], "")].append(deck.id)
    languages_by_id: dict[int, DeckLanguages] = {}
    for key, deck_ids in groups.items():
        sample = _load_sample(db, [note_id for deck_id in deck_ids for note_id in note_ids_by_deck[deck_id]])
        languages = detect_deck_languages(*sample, native_languages, _find_named_language(" ".join(key)))
        languages_by_id |= dict.fromkeys(deck_ids, languages)
    return languages_by_id


def _find_named_language(deck_name: str) -> str | None:
    """Return the first language that `deck_name` mentions, preferring any other to English."""
    names = filter(None, map(find_language, re.findall(r"[^\W\d_]+", deck_name)))
    return min(filter(None, map(find_tag_by_name, names)), key=lambda tag: tag == "en", default=None)
