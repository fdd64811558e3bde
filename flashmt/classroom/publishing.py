"""Publish the teacher's decks to a hub, and withdraw them."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from itertools import batched
from typing import Any, NamedTuple

from flashmt.classroom.content import (
    FOREIGN_KEY_COLUMNS,
    RowVersionsByTable,
    convert_to_hub_id,
    convert_to_local_id,
    diff_published_rows,
    read_published_rows,
    write_revision,
)
from flashmt.classroom.hub import Hub
from flashmt.classroom.provenance import format_class_source
from flashmt.classroom.stale_check import check_collection_not_stale
from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback
from flashmt.rendering.fields import split_fields
from flashmt.rendering.renderer import render_card
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import build_card_scope
from flashmt.store.cards import get_learner_cards
from flashmt.store.database import Database
from flashmt.store.decks import (
    DECK_SEPARATOR,
    get_deck_key,
    is_within_deck,
    list_deck_card_ids,
    list_deck_subtree,
    validate_deck_name,
)
from flashmt.store.ids import derive_id
from flashmt.store.languages import get_deck_languages
from flashmt.store.media import derive_media_id
from flashmt.store.note_content import get_cached_note_type
from flashmt.sync.media import upload_media
from flashmt.sync.results import TransferCounts
from flashmt.sync.row_versions import RowVersion, get_content_versions
from flashmt.sync.scope import find_used_media_names

_RENDER_BATCH_SIZE = 2000


class Publication(NamedTuple):
    """The last publication to a hub. Both fields are None if there has been none."""

    publisher_id: int | None
    """The `derive_publisher_id` of the collection that published."""
    change_id: int | None
    """That collection's last change id at the time."""


class _CardListing(NamedTuple):
    """The leading columns of a row of the hub's `card` table."""

    id: int
    deck_id: int
    note_id: int
    position: int


def derive_publisher_id(db: Database) -> int:
    """Return an id that differs for a copy of the collection, but survives a change of host name."""
    return derive_id(db.get_metadata("device"), db.path.stat().st_ino)


def get_last_publication(hub: Hub) -> Publication:
    """Return which collection published last, and at which change."""
    [row] = hub.fetch_rows("SELECT publisher, published_change FROM hub")
    return Publication(*row)


def upsert_hub_deck(hub: Hub, local_deck_id: int, name: str, today: date, exam: date | None) -> None:
    """Mark a deck as published. If it already is, set its `exam` date unless that is None."""
    _lock_hub_row(hub)
    hub.execute_statement(
        """INSERT INTO deck VALUES (%s, %s, %s, %s)
        ON CONFLICT (id) DO UPDATE SET exam = coalesce(excluded.exam, deck.exam)""",
        convert_to_hub_id(hub, local_deck_id),
        name,
        today,
        exam,
    )


def clear_hub_deck_exam(hub: Hub, hub_deck_id: int) -> None:
    """Remove the exam date of a published deck."""
    hub.execute_statement("UPDATE deck SET exam = NULL WHERE id = %s", hub_deck_id)


def withdraw_hub_deck(hub: Hub, hub_deck_id: int, time: int) -> None:
    """Withdraw a deck at `time`, in UTC milliseconds. If a parent deck is published, its cards stay.

    It reads only the hub, so that any of the teacher's computers can do it.
    """
    with hub.connection.transaction():
        _lock_hub_row(hub)
        name_by_id = {deck.id: DECK_SEPARATOR.join([hub.name, deck.name]) for deck in hub.list_decks()}
        withdrawn_name = name_by_id.pop(hub_deck_id, "")
        ancestor_ids = [
            deck_id for deck_id, name in name_by_id.items() if is_within_deck(withdrawn_name, name)
        ]
        if ancestor_ids:
            nearest_id = max(ancestor_ids, key=lambda deck_id: len(name_by_id[deck_id]))
            hub.execute_statement("UPDATE card SET deck_id = %s WHERE deck_id = %s", nearest_id, hub_deck_id)
        hub.execute_statement("DELETE FROM deck WHERE id = %s", hub_deck_id)

        published_rows = read_published_rows(hub)
        decks = {
            deck.id: deck
            for deck in published_rows["deck"].values()
            if any(is_within_deck(deck.values["name"], name) for name in name_by_id.values())
        }
        cards = {card.id: card for card in published_rows["card"].values() if card.values["deck_id"] in decks}
        note_ids = {card.values["note_id"] for card in cards.values() if not card.values["deleted"]}
        notes = {note_id: published_rows["note"][note_id] for note_id in note_ids}
        current_rows = {"deck": decks, "card": cards, "note": notes}
        write_revision(hub, diff_published_rows(current_rows, published_rows, time))


def publish_decks(
    context: LearnerContext, hub: Hub, report: ProgressCallback, *, overwrite: bool
) -> TransferCounts:
    """Make all published decks equal to those of the teacher's collection, in one hub transaction.

    Raises:
        FlashmtError: A published deck is not in the collection, or the hub has corrections that the
            collection lacks and `overwrite` is false.
    """
    db = context.db
    reverse_deck_ids = build_card_scope(context.deck_configs.by_id.values()).reverse_deck_ids
    with hub.connection.transaction():
        _lock_hub_row(hub)
        previous = get_last_publication(hub)
        report("Comparing the decks", 0)
        with db.transaction(write=False):
            publisher_id = derive_publisher_id(db)
            _, change_id = db.get_high_water_marks()
            hub.execute_statement(
                "UPDATE hub SET publisher = %s, published_change = %s", publisher_id, change_id
            )
            root_id_by_deck_id = _reconcile_published_decks(db, hub)
            published_rows = read_published_rows(hub)
            current_rows, media_names = _collect_current_rows(db, hub, root_id_by_deck_id, reverse_deck_ids)
            changed_rows = diff_published_rows(current_rows, published_rows, db.get_time_ms())
            # Another collection published last, or this one was restored from a backup since.
            may_be_stale = previous.publisher_id != publisher_id or (previous.change_id or 0) > change_id
            if may_be_stale and not overwrite:
                check_collection_not_stale(db, hub, changed_rows, published_rows, root_id_by_deck_id)
            write_revision(hub, changed_rows)
            _update_hub_cards(context, hub, current_rows, changed_rows, root_id_by_deck_id)
        media_count = upload_media(db, hub.object_store, report, media_names)
    row_count = sum(len(rows) for table_name, rows in changed_rows.items() if table_name != "medium")
    return TransferCounts(rows=row_count, media=media_count)


def _lock_hub_row(hub: Hub) -> None:
    """Wait for any other publication or withdrawal. Each takes this lock first, so they cannot deadlock."""
    hub.execute_statement("SELECT FROM hub FOR UPDATE")


def _reconcile_published_decks(db: Database, hub: Hub) -> dict[int, int]:
    """Apply local renames and deletions to the hub's `deck` table.

    Returns:
        For the local id of each published deck and sub-deck, the hub id of the nearest deck at or above it
        that has a row in that table.
    """
    hub_deck_by_local_id = {convert_to_local_id(hub, deck.id): deck for deck in hub.list_decks()}
    local_decks = get_content_versions(db, "deck", hub_deck_by_local_id)
    for local_id, hub_deck in hub_deck_by_local_id.items():
        if local_id not in local_decks:
            raise FlashmtError(
                f"The published deck “{hub_deck.name}” is not on this computer. "
                "Sync it here first, or withdraw it."
            )
    root_id_by_deck_id: dict[int, int] = {}
    # Parents sort first, so that the nearest published deck is assigned last.
    for deck in sorted(local_decks.values(), key=lambda deck: get_deck_key(deck.values["name"])):
        hub_deck_id = hub_deck_by_local_id[deck.id].id
        name = deck.values["name"]
        if deck.values["deleted"]:
            hub.execute_statement("DELETE FROM deck WHERE id = %s", hub_deck_id)
            continue
        hub.execute_statement("UPDATE deck SET name = %s WHERE id = %s", name, hub_deck_id)
        root_id_by_deck_id |= {subdeck.id: hub_deck_id for subdeck in list_deck_subtree(db, name)}
    return root_id_by_deck_id


def _collect_current_rows(
    db: Database, hub: Hub, deck_ids: Collection[int], reverse_deck_ids: Collection[int]
) -> tuple[RowVersionsByTable, set[str]]:
    """Return the rows of the local `deck_ids` in their published form, and the names of their media files.

    The class studies the decks in `reverse_deck_ids` in both directions.
    """
    cards = get_content_versions(db, "card", list_deck_card_ids(db, deck_ids)).values()
    notes = get_content_versions(db, "note", {card.values["note_id"] for card in cards}).values()
    note_ids = {note.id for note in notes}
    decks = [
        deck._replace(
            values=deck.values
            | _get_language_values(db, deck.id)
            | {
                "reverse": int(deck.id in reverse_deck_ids),
                "shared_occurrences": _convert_shared_occurrences(hub, deck, note_ids),
            }
        )
        for deck in get_content_versions(db, "deck", deck_ids).values()
    ]
    note_types = get_content_versions(
        db, "note_type", {note.values["note_type_id"] for note in notes}
    ).values()
    local_rows: dict[str, Iterable[RowVersion]] = {
        "deck": decks,
        "card": cards,
        "note": notes,
        "note_type": note_types,
    }
    current_rows: RowVersionsByTable = {}
    for table_name, rows in local_rows.items():
        converted_rows = (_convert_to_published_row(hub, table_name, row) for row in rows)
        current_rows[table_name] = {row.id: row for row in converted_rows}
    media_names = find_used_media_names(
        (note.values["fields"] for note in notes),
        (note_type.values["definition"] for note_type in note_types),
    )
    media_rows = get_content_versions(db, "medium", [*map(derive_media_id, media_names)])
    current_rows["medium"] = {row.id: row._replace(value_history={}) for row in media_rows.values()}
    return current_rows, media_names


def _get_language_values(db: Database, deck_id: int) -> dict[str, object]:
    """Return the deck's language columns with inherited values, since its parent may be unpublished."""
    languages = get_deck_languages(db)[deck_id]
    return languages._asdict() if languages.language else {}


def _convert_shared_occurrences(hub: Hub, deck: RowVersion, note_ids: Collection[int]) -> str | None:
    """Return the deck's `shared_occurrences` for the published `note_ids`, with their hub ids."""
    counts = {
        convert_to_hub_id(hub, int(note_id)): count
        for note_id, count in json.loads(deck.values["shared_occurrences"] or "{}").items()
        if int(note_id) in note_ids
    }
    return json.dumps(counts) if counts else None


def _convert_to_published_row(hub: Hub, table_name: str, row: RowVersion) -> RowVersion:
    values: dict[str, Any] = {
        column: convert_to_hub_id(hub, value) if column in FOREIGN_KEY_COLUMNS else value
        for column, value in row.values.items()
    }
    if table_name == "deck":
        values["name"] = DECK_SEPARATOR.join([hub.name, values["name"]])
        validate_deck_name(values["name"])
    if table_name == "note":
        # With the GUID, a member's later import would attach their private history to the class's cards.
        values |= {"source": format_class_source(hub.id), "guid": None, "former_keys": "", "imported": None}
        values["creator"] = None
    if "anki_id" in values:
        values["anki_id"] = None
    return RowVersion(convert_to_hub_id(hub, row.id), values, {}, row.time)


def _update_hub_cards(
    context: LearnerContext,
    hub: Hub,
    current_rows: RowVersionsByTable,
    changed_rows: RowVersionsByTable,
    root_id_by_deck_id: Mapping[int, int],
) -> None:
    """Make the hub's `card` table list the cards that the whole class studies.

    A reverse card is listed only if its deck is studied in both directions. Otherwise it would lower the
    recall of every member who did not choose it.
    """
    listed_deck_id_by_card_id = dict(hub.fetch_rows("SELECT id, deck_id FROM card"))
    studied_cards = {
        card.id: card
        for card in current_rows["card"].values()
        if not card.values["reverse"] or current_rows["deck"][card.values["deck_id"]].values["reverse"]
    }
    stale_listings = []
    for card in studied_cards.values():
        note = current_rows["note"][card.values["note_id"]]
        root_id = root_id_by_deck_id[convert_to_local_id(hub, card.values["deck_id"])]
        if (
            listed_deck_id_by_card_id.get(card.id) != root_id
            or card.id in changed_rows["card"]
            or note.id in changed_rows["note"]
            or note.values["note_type_id"] in changed_rows["note_type"]
        ):
            stale_listings.append(_CardListing(card.id, root_id, note.id, card.values["position"]))
    removed_ids = listed_deck_id_by_card_id.keys() - studied_cards.keys()
    hub.execute_statement("DELETE FROM card WHERE id = ANY(%s)", list(removed_ids))
    texts = _render_card_texts(context, [convert_to_local_id(hub, listing.id) for listing in stale_listings])
    hub.connection.cursor().executemany(
        """INSERT INTO card VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (id) DO UPDATE
        SET (deck_id, position, front, back)
            = (excluded.deck_id, excluded.position, excluded.front, excluded.back)""",
        [(*listing, front, back) for listing, (front, back) in zip(stale_listings, texts, strict=True)],
    )


def _render_card_texts(context: LearnerContext, card_ids: Iterable[int]) -> Iterator[tuple[str, str]]:
    """Yield the plain text of each card's front and back."""
    for batch_ids in batched(card_ids, _RENDER_BATCH_SIZE, strict=False):
        for row in get_learner_cards(context.db, context.learner_id, batch_ids):
            rendered = render_card(
                get_cached_note_type(context.db, row.note_type_id),
                split_fields(row.fields),
                row.ordinal,
                tags=tuple(row.tags.split()),
                deck=context.deck_configs.by_id[row.deck_id].deck_name,
            )
            yield rendered.front.text, rendered.back.text
