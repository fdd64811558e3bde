"""Select the content that a personal sync uploads from a collection that several learners use."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from flashmt.formats.media import find_media_references
from flashmt.scheduler.deck_config import DeckConfigs
from flashmt.store.database import ID_LIST, Database, HighWaterMarks, encode_json_array
from flashmt.store.decks import get_deck_key, list_decks
from flashmt.store.learners import get_started_deck_ids, get_subscriptions, list_learners
from flashmt.store.media import derive_media_id
from flashmt.store.own_decks import add_own_decks, get_own_deck_ids


class UploadScope(NamedTuple):
    """The rows and media files that one learner may upload."""

    row_ids_by_table: dict[str, set[int]]
    """A table that is not a key is uploaded whole."""
    media_names: set[str] | None
    """None means all files."""
    marks: HighWaterMarks
    """The scope is valid until the collection's marks differ from these."""


def update_own_decks(db: Database, learner_id: int) -> None:
    """Record the decks that the learner uploads now, so that their later edits and deletion sync too."""
    if _is_shared_collection(db, learner_id):
        add_own_decks(db, learner_id, _find_learner_deck_ids(db, learner_id))
    else:
        add_own_decks(db, learner_id, (deck.id for deck in list_decks(db)))


def build_upload_scope(db: Database, learner_id: int) -> UploadScope:
    """Return the learner's decks with all that they refer to, or everything if no other learner is active.

    An event needs its card, so a card that the learner only suspended is included without its deck's others.
    """
    marks = db.get_high_water_marks()
    if not _is_shared_collection(db, learner_id):
        return UploadScope({}, None, marks)
    deck_ids = get_own_deck_ids(db, learner_id)
    cards = db.fetch_rows(
        f"""SELECT id, note_id, deck_id FROM card WHERE deck_id IN {ID_LIST}
        OR EXISTS (SELECT 1 FROM event WHERE learner_id = ? AND card_id = card.id)""",
        encode_json_array(deck_ids),
        learner_id,
    )
    note_ids = {note_id for _, note_id, _ in cards}
    notes = db.fetch_rows(
        f"SELECT note_type_id, fields FROM note WHERE id IN {ID_LIST}", encode_json_array(note_ids)
    )
    note_type_ids = {note_type_id for note_type_id, _ in notes}
    definitions = db.fetch_rows(
        f"SELECT definition FROM note_type WHERE id IN {ID_LIST}", encode_json_array(note_type_ids)
    )
    media_names = find_used_media_names((fields for _, fields in notes), (text for (text,) in definitions))
    deck_ids = _add_ancestor_decks(db, deck_ids | {deck_id for _, _, deck_id in cards})
    row_ids_by_table = {
        "medium": set(map(derive_media_id, media_names)),
        "deck": deck_ids,
        "subscription": deck_ids,
        "note_type": note_type_ids,
        "note": note_ids,
        "card": {card_id for card_id, _, _ in cards},
    }
    return UploadScope(row_ids_by_table, media_names, marks)


def list_unowned_deck_names(db: Database) -> list[str]:
    """Return the names of the decks with cards that no learner has subscribed to, added or answered."""
    owned_ids = set[int]().union(*(_find_learner_deck_ids(db, learner.id) for learner in list_learners(db)))
    used_ids = {
        deck_id for (deck_id,) in db.fetch_rows("SELECT DISTINCT deck_id FROM card WHERE NOT deleted")
    }
    return [deck.name for deck in list_decks(db) if deck.id in used_ids and deck.id not in owned_ids]


def find_used_media_names(note_fields: Iterable[str], note_type_definitions: Iterable[str]) -> set[str]:
    """Return the file names in the `fields` column of notes and in the JSON `definition` of note types."""
    texts = list(note_fields)
    for definition in note_type_definitions:
        templates = json.loads(definition)["templates"]
        texts += [template[side] for template in templates for side in ("front", "back")]
    return {name for text in texts for name in find_media_references(text)}


def _is_shared_collection(db: Database, learner_id: int) -> bool:
    """Return whether another learner has a deck. One who was only created, as by a typo, has none."""
    return any(
        get_own_deck_ids(db, learner.id) or _find_learner_deck_ids(db, learner.id)
        for learner in list_learners(db)
        if learner.id != learner_id
    )


def _find_learner_deck_ids(db: Database, learner_id: int) -> set[int]:
    """Return the decks that the learner added, synced, answered or chose to study.

    Studying every deck by default is not a choice. Setting a deck's goal or options is.
    """
    configs = DeckConfigs(db, learner_id)
    chosen_ids = {
        config.deck_id
        for deck_id in get_subscriptions(db, learner_id).keys() & configs.by_id.keys()
        if configs.by_id[deck_id].is_studied
        for config in configs.get_subtree(configs.by_id[deck_id].deck_name)
        if config.is_studied
    }
    return chosen_ids | get_own_deck_ids(db, learner_id) | get_started_deck_ids(db, learner_id)


def _add_ancestor_decks(db: Database, deck_ids: Collection[int]) -> set[int]:
    key_by_id = {deck_id: get_deck_key(name) for deck_id, name in db.fetch_rows("SELECT id, name FROM deck")}
    own_keys = [key for deck_id, key in key_by_id.items() if deck_id in deck_ids]
    ancestor_keys = {key[:depth] for key in own_keys for depth in range(1, len(key))}
    return {*deck_ids, *(deck_id for deck_id, key in key_by_id.items() if key in ancestor_keys)}
