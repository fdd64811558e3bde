"""The languages of each deck."""

from collections import defaultdict
from collections.abc import Collection

from flashmt.language.detection import DeckLanguages
from flashmt.store.database import Database
from flashmt.store.decks import DeckRow, bulk_upsert_decks, get_deck_key, list_decks

NO_LANGUAGE = ""
"""The stored `deck.language` of a deck that the user has marked as not vocabulary."""
DETECTED_LANGUAGES_METADATA_NAME = "detected languages"
"""`[card count, *DeckLanguages]` by deck id, for decks that have no stored language."""


def get_deck_languages(db: Database) -> dict[int, DeckLanguages]:
    """Return the stored, inherited or locally detected languages of each undeleted deck, by id.

    A deck with none of those has the languages that all its sub-decks share.
    """
    return db.memoize(_load_deck_languages)


def find_inherited_languages(db: Database, deck_name: str) -> DeckLanguages:
    """Return the languages of the deck `deck_name` or, if it is missing, of its nearest ancestor."""
    deck_ids = {get_deck_key(deck.name): deck.id for deck in list_decks(db)}
    key = get_deck_key(deck_name)
    while key and key not in deck_ids:
        key = key[:-1]
    return get_deck_languages(db)[deck_ids[key]] if key else DeckLanguages()


def _load_deck_languages(db: Database) -> dict[int, DeckLanguages]:
    detected = db.get_metadata(DETECTED_LANGUAGES_METADATA_NAME) or {}
    decks = list_decks(db)
    stored_by_id = resolve_stored_languages(decks)
    languages_by_id = {}
    child_languages: defaultdict[tuple[str, ...], set[DeckLanguages]] = defaultdict(set)
    for deck in reversed(decks):
        key = get_deck_key(deck.name)
        languages = stored_by_id[deck.id] or DeckLanguages(*detected.get(str(deck.id), [])[1:])
        if not (stored_by_id[deck.id] or languages.language) and len(child_languages[key]) == 1:
            [languages] = child_languages[key]
        languages_by_id[deck.id] = languages
        child_languages[key[:-1]].add(languages)
    return languages_by_id


def resolve_stored_languages(decks: Collection[DeckRow]) -> dict[int, DeckLanguages | None]:
    """Return each deck's own or inherited languages, or None. `decks` are in the order of `list_decks`."""
    languages_by_key: dict[tuple[str, ...], DeckLanguages | None] = {}
    for deck in decks:
        key = get_deck_key(deck.name)
        languages_by_key[key] = (
            languages_by_key.get(key[:-1])
            if deck.language is None
            else DeckLanguages(deck.language or None, deck.native_language, bool(deck.word_on_back))
        )
    return {deck.id: languages_by_key[get_deck_key(deck.name)] for deck in decks}


def save_deck_languages(db: Database, languages_by_id: dict[int, DeckLanguages]) -> None:
    """Give each deck of `languages_by_id` those languages, storing them only where they are not inherited."""
    effective_by_key: dict[tuple[str, ...], tuple[str | None, str | None, bool | None]] = {}
    unset_columns = None, None, None
    changed_decks = []
    for deck in list_decks(db):
        key = get_deck_key(deck.name)
        inherited_columns = effective_by_key.get(key[:-1], unset_columns)
        columns = deck.language, deck.native_language, deck.word_on_back
        if (languages := languages_by_id.get(deck.id)) is not None:
            columns = languages.language or NO_LANGUAGE, languages.native_language, languages.word_on_back
            columns = unset_columns if columns == inherited_columns else columns
            updated = deck._replace(language=columns[0], native_language=columns[1], word_on_back=columns[2])
            changed_decks += [updated] * (updated != deck)
        effective_by_key[key] = inherited_columns if columns[0] is None else columns
    bulk_upsert_decks(db, *changed_decks)
