"""The `write_cards` stage of an import: inserts cards, and creates and updates their decks."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from flashmt.formats.bundle import NoteBundle
from flashmt.import_export.lookup import NoteMatches
from flashmt.rendering.notetype import REVERSE_ORDINAL
from flashmt.scheduler.deck_config import add_required_reverse_cards
from flashmt.store.database import Database
from flashmt.store.decks import bulk_upsert_decks, ensure_decks, list_decks
from flashmt.store.ids import derive_card_id
from flashmt.store.import_queries import count_active_cards, get_cards_including_deleted, upsert_card_columns
from flashmt.store.notes import get_next_card_position


class CardWriteResult(NamedTuple):
    """The result of `write_cards`."""

    card_ids: list[int]
    """The id of each card of the bundle."""
    added_count: int
    """Includes undeleted cards and generated reverse cards."""
    deck_names: list[str]
    """The decks that contain the bundle's cards."""


def write_cards(
    db: Database, bundle: NoteBundle, matches: NoteMatches, note_ids: list[int], *, reverse: bool
) -> CardWriteResult:
    """Write the cards of `bundle`, whose notes have `note_ids`. Call it inside a transaction.

    An existing card keeps its deck and position. `reverse` enables reverse cards in the cards' decks.
    """
    initial_card_count = count_active_cards(db)
    matched_ordinals = {
        index: match.ordinal for index, match in matches.by_index.items() if match.ordinal is not None
    }
    card_ids = [
        derive_card_id(note_ids[note_index], matched_ordinals.get(note_index, ordinal))
        for note_index, ordinal, _, _ in bundle.cards
    ]
    stored_cards = get_cards_including_deleted(
        db, [match.stored.note.id for match in matches.by_index.values()]
    )
    deck_ids_by_card_id = {
        card.id: card.deck_id for card, is_deleted in stored_cards.values() if not is_deleted
    }
    deck_ids = {deck_ids_by_card_id[card_id] for card_id in deck_ids_by_card_id.keys() & card_ids}
    is_new = [card_id not in deck_ids_by_card_id for card_id in card_ids]
    if any(is_new):
        deck_ids |= _insert_cards(db, bundle, matches.deck_names, note_ids, card_ids, is_new)
    deck_names = _update_decks(db, bundle, matches.deck_names, deck_ids, reverse=reverse)
    add_required_reverse_cards(db)
    return CardWriteResult(card_ids, count_active_cards(db) - initial_card_count, deck_names)


def _insert_cards(
    db: Database,
    bundle: NoteBundle,
    deck_names: dict[str, str],
    note_ids: list[int],
    card_ids: list[int],
    is_new: list[bool],
) -> set[int]:
    """Insert or undelete the cards that the mask `is_new` selects, and return the ids of their decks."""
    note_indices, ordinals, file_deck_names, anki_ids = zip(*compress(bundle.cards, is_new), strict=True)
    target_names = {name: deck_names[name] for name in set(file_deck_names)}
    ids_by_target_name = ensure_decks(db, set(target_names.values()), bulk=True)
    deck_ids = {name: ids_by_target_name[target_name] for name, target_name in target_names.items()}
    reverse_flags = _build_reverse_flags(bundle)
    columns = {
        "id": list(compress(card_ids, is_new)),
        "note_id": [note_ids[index] for index in note_indices],
        "ordinal": ordinals,
        "deck_id": [deck_ids[name] for name in file_deck_names],
        "position": np.arange(len(ordinals)) + get_next_card_position(db),
        "reverse": [reverse_flags[index] for index in note_indices],
        "anki_id": anki_ids,
    }
    upsert_card_columns(db, columns)
    return set(deck_ids.values())


def _build_reverse_flags(bundle: NoteBundle) -> list[int | None]:
    """Return `card.reverse` for each note: 0 if it follows its deck's direction, or else None."""
    flags_by_type = [0 if note_type.is_table else None for note_type in bundle.note_types]
    flags = [flags_by_type[note.note_type_index] for note in bundle.notes]
    for card in bundle.cards:
        if card.ordinal == REVERSE_ORDINAL:  # The file itself defines both directions for this row.
            flags[card.note] = None
    return flags


def _update_decks(
    db: Database, bundle: NoteBundle, deck_names: dict[str, str], deck_ids: set[int], *, reverse: bool
) -> list[str]:
    """Fill in missing descriptions of `deck_ids`, apply `reverse`, and return the decks' names."""
    descriptions = {deck_names.get(name): text for name, text in bundle.deck_descriptions.items()}
    decks = [deck for deck in list_decks(db) if deck.id in deck_ids]
    for deck in decks:
        updated_deck = deck._replace(
            description=deck.description or descriptions.get(deck.name, ""), reverse=deck.reverse or reverse
        )
        if updated_deck != deck:
            bulk_upsert_decks(db, updated_deck)
    return [deck.name for deck in decks]
