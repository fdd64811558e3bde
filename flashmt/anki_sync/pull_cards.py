"""Merge Anki's cards into the local collection: new and deleted cards, decks, suspensions and flags."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from flashmt.anki_sync.decks import DeckMapper
from flashmt.anki_sync.session import (
    CARD_COLUMNS_SQL,
    FLAG_SQL,
    HOME_DECK_SQL,
    SIGNATURE_SQL,
    SUSPENDED_SQL,
    AnkiCardRow,
    AnkiSession,
)
from flashmt.anki_sync.state import TOKEN_CONFIG_KEY, CardLink
from flashmt.scheduler.subscriptions import ensure_subscribed
from flashmt.store.database import ID_LIST, encode_json_array
from flashmt.store.decks import ensure_decks, get_deck_key, list_decks
from flashmt.store.events import (
    IMPORT_DEVICE_ID,
    EventKind,
    EventRow,
    append_missing_events,
    filter_active_events,
    iter_events_by_card,
)
from flashmt.store.ids import derive_card_id, derive_id
from flashmt.store.import_queries import get_cards_including_deleted
from flashmt.store.notes import CardRow, get_next_card_position, move_cards, set_cards_deleted, upsert_cards

UNKNOWN_SIGNATURE = -1

_CARD_GRAVE_TYPE = 0
_SUSPENSION_KINDS = (EventKind.RESUME, EventKind.SUSPEND)
"""By the value of `suspended`."""


class ChangedCard(NamedTuple):
    """A card of Anki's that differs from its link. A new link has `UNKNOWN_SIGNATURE`."""

    row: AnkiCardRow
    link: CardLink
    is_newly_linked: bool


class DeletionResult(NamedTuple):
    """The local ids of the cards that Anki no longer has."""

    deleted_ids: list[int]
    kept_ids: list[int]
    """Deleted in Anki, but studied or edited here."""
    missing_ids: list[int]
    """Absent from Anki without a deletion, as after Anki has restored a backup."""


def find_changed_cards(session: AnkiSession) -> list[AnkiCardRow]:
    """Return Anki's cards that are unlinked, or that differ from their link."""
    rows = session.db.fetch_rows(
        f"""SELECT {CARD_COLUMNS_SQL} FROM anki.cards
        LEFT JOIN anki_card ON learner_id = ? AND anki_id = cards.id
        WHERE (ordinal, anki_deck_id, suspended, flag, signature)
            IS NOT (ord, {HOME_DECK_SQL}, {SUSPENDED_SQL}, {FLAG_SQL}, {SIGNATURE_SQL})""",
        session.learner_id,
    )
    return list(map(AnkiCardRow._make, rows))


def unlink_missing_cards(session: AnkiSession) -> dict[int, int]:
    """Delete the links of the cards that Anki lacks, and return their Anki ids by local id.

    A first sync has no links, and returns the imported cards whose deletion Anki has recorded.
    """
    if session.is_first:
        query = f"""SELECT id, anki_id FROM card WHERE anki_id NOT IN (SELECT id FROM anki.cards)
            AND anki_id IN (SELECT oid FROM anki.graves WHERE type = {_CARD_GRAVE_TYPE})"""
        return dict(session.db.fetch_rows(query))
    # With ORDER BY, SQLite evaluates EXCEPT as a merge, which is faster than a join.
    query = "SELECT anki_id FROM anki_card WHERE learner_id = ? EXCEPT SELECT id FROM anki.cards ORDER BY 1"
    anki_ids = [anki_id for (anki_id,) in session.db.fetch_rows(query, session.learner_id)]
    links = session.store.get_card_links("anki_id", anki_ids)
    session.store.delete_links("anki_card", anki_ids)
    return {link.card_id: anki_id for anki_id, link in links.items()}


def unlink_missing_notes(session: AnkiSession, card_ids: Collection[int]) -> set[int]:
    """Delete the links of the notes of `card_ids` that Anki lacks. Return the locally edited notes."""
    rows = session.db.fetch_rows(
        f"""SELECT link.anki_id, note.id, (note.fields, note.tags) != (link.fields, link.tags)
        FROM note CROSS JOIN anki_note AS link ON learner_id = ? AND link.note_id = note.id
        WHERE note.id IN (SELECT note_id FROM card WHERE id IN {ID_LIST})
            AND link.anki_id NOT IN (SELECT id FROM anki.notes)""",
        session.learner_id,
        encode_json_array(card_ids),
    )
    session.store.delete_links("anki_note", [anki_id for anki_id, _, _ in rows])
    return {note_id for _, note_id, is_edited in rows if is_edited}


def pull_deletions(
    session: AnkiSession, anki_ids: dict[int, int], edited_note_ids: set[int]
) -> DeletionResult:
    """Delete the cards of `unlink_missing_cards` that are still unlinked, unless they were used since.

    Anki discards its records of deletions in a one-way upload. A card without a record counts as deleted
    only if Anki's collection descends from the last push.
    """
    state = session.state
    rows = session.db.fetch_rows(
        f"""SELECT id, note_id, EXISTS (SELECT 1 FROM event WHERE learner_id = ?1 AND card_id = card.id
                AND +event.id > ?2 AND kind <= {EventKind.PROBE} AND device != {IMPORT_DEVICE_ID})
            OR ?3 AND EXISTS (SELECT 1 FROM former
                WHERE table_name = 'note' AND row_id = note_id AND column_name IN ('fields', 'tags'))
        FROM card WHERE id IN {ID_LIST} AND NOT deleted
            AND NOT EXISTS (SELECT 1 FROM anki_card WHERE learner_id = ?1 AND card_id = card.id)""",
        session.learner_id,
        state.last_event_id,
        session.is_first,
        encode_json_array(anki_ids),
    )
    query = f"SELECT oid FROM anki.graves WHERE type = {_CARD_GRAVE_TYPE} AND oid IN {ID_LIST}"
    grave_ids = {oid for (oid,) in session.db.fetch_rows(query, encode_json_array(anki_ids.values()))}
    token = session.profile.collection.get_config(TOKEN_CONFIG_KEY)
    result = DeletionResult([], [], [])
    for card_id, note_id, is_used in rows:
        if anki_ids[card_id] not in grave_ids and (token is None or token != state.token):
            result.missing_ids.append(card_id)
        elif is_used or note_id in edited_note_ids:
            result.kept_ids.append(card_id)
        else:
            result.deleted_ids.append(card_id)
    if result.deleted_ids:
        set_cards_deleted(session.db, result.deleted_ids, True)
    return result


def link_cards(session: AnkiSession, rows: list[AnkiCardRow], *, add_missing: bool) -> list[ChangedCard]:
    """Link each of `rows` whose note is linked, and return those that have a link.

    With `add_missing`, a card that the local note lacks is inserted.
    """
    db = session.db
    links = session.store.get_card_links("anki_id", [row.id for row in rows])
    # Reordering the templates of a note type in Anki changes the ordinals.
    if ordinals := [
        (row.ordinal, link.card_id)
        for row in rows
        if (link := links.get(row.id)) and link.ordinal != row.ordinal
    ]:
        db.execute_many(
            f"UPDATE card SET ordinal = ?, change_id = {db.ensure_change_id()} WHERE id = ?", ordinals
        )
    unlinked_rows = [row for row in rows if row.id not in links]
    note_links = session.store.get_note_links("anki_id", {row.note_id for row in unlinked_rows})
    stored_cards = get_cards_including_deleted(db, [link.note_id for link in note_links.values()])
    linked_ids = session.store.get_card_links("card_id", stored_cards).keys()
    unlinked_cards = {
        (card.note_id, card.ordinal): card for card, _ in stored_cards.values() if card.id not in linked_ids
    }
    mapper = DeckMapper(session)
    position = get_next_card_position(db)
    used_ids = set(stored_cards)
    new_cards = []
    new_links = {}
    deck_ids: dict[int, int] = {}
    for row in unlinked_rows:
        if not (note_link := note_links.get(row.note_id)):
            continue
        card = unlinked_cards.pop((note_link.note_id, row.ordinal), None)
        if card is None and add_missing:
            if row.deck_id not in deck_ids:
                deck_ids[row.deck_id] = _ensure_studied_deck(session, mapper.get_local_name(row.deck_id))
            card_id = derive_card_id(note_link.note_id, row.ordinal)
            card_id = derive_id(card_id, row.id) if card_id in used_ids else card_id
            used_ids.add(card_id)
            card = CardRow(
                card_id, note_link.note_id, row.ordinal, deck_ids[row.deck_id], position, None, row.id
            )
            new_cards.append(card)
        if card:
            new_links[row.id] = CardLink(
                row.id, card.id, row.ordinal, row.deck_id, card.deck_id, 0, 0, UNKNOWN_SIGNATURE
            )
    upsert_cards(db, new_cards)
    session.store.save_card_links(new_links.values())
    links |= new_links
    return [ChangedCard(row, links[row.id], row.id in new_links) for row in rows if row.id in links]


def pull_card_changes(session: AnkiSession, cards: list[ChangedCard]) -> tuple[int, set[int]]:
    """Merge the decks, suspensions and flags of `cards`, and update their links except for the signatures.

    Return the number of moved cards, and the ids of the cards that got a suspension or a flag event.
    """
    deck_ids, moved_count = _pull_decks(session, cards)
    events = _build_status_events(session, cards)
    append_missing_events(session.db, events)
    session.store.save_card_links(
        link._replace(
            ordinal=row.ordinal,
            anki_deck_id=row.deck_id,
            deck_id=deck_ids.get(link.card_id, link.deck_id),
            suspended=row.suspended,
            flag=row.flag,
        )
        for row, link, _ in cards
    )
    return moved_count, {event.card_id for event in events}


def _ensure_studied_deck(session: AnkiSession, name: str) -> int:
    deck_id = ensure_decks(session.db, [name], bulk=True)[name]
    ensure_subscribed(session.context, [name])
    return deck_id


def _pull_decks(session: AnkiSession, cards: list[ChangedCard]) -> tuple[dict[int, int], int]:
    """Move the cards that Anki moved last. Return the new `deck_id` of links by card id, and the count."""
    mapper = DeckMapper(session)
    local_keys = {deck.id: get_deck_key(deck.name) for deck in list_decks(session.db)}
    candidates = [
        card
        for card in cards
        if card.row.deck_id != card.link.anki_deck_id
        or (
            card.is_newly_linked
            and mapper.has_anki_deck(card.link.deck_id)
            and local_keys[card.link.deck_id] != get_deck_key(session.deck_names.get(card.row.deck_id, ""))
        )
    ]
    rows = session.db.fetch_rows(
        f"""SELECT card.id, deck_id, time, EXISTS (SELECT 1 FROM former
            WHERE table_name = 'card' AND row_id = card.id AND column_name = 'deck_id')
        FROM card JOIN change ON change.id = change_id WHERE card.id IN {ID_LIST} AND NOT deleted""",
        encode_json_array(card.link.card_id for card in candidates),
    )
    local_cards = {card_id: values for card_id, *values in rows}
    link_deck_ids = {}
    card_ids_by_name = defaultdict(list)
    for row, link, is_newly_linked in candidates:
        if link.card_id not in local_cards:
            continue
        deck_id, time_ms, was_ever_moved = local_cards[link.card_id]
        is_moved_locally = was_ever_moved if is_newly_linked else deck_id != link.deck_id
        if is_moved_locally and (is_newly_linked or time_ms > row.modified * 1000):
            link_deck_ids[link.card_id] = 0  # It differs from the card's deck, so the push moves Anki's card.
        else:
            card_ids_by_name[mapper.get_local_name(row.deck_id)].append(link.card_id)
    moved_count = 0
    for name, card_ids in card_ids_by_name.items():
        deck_id = _ensure_studied_deck(session, name)
        link_deck_ids |= dict.fromkeys(card_ids, deck_id)
        if moved_ids := [card_id for card_id in card_ids if local_cards[card_id][0] != deck_id]:
            move_cards(session.db, moved_ids, deck_id)
            moved_count += len(moved_ids)
    return link_deck_ids, moved_count


def _build_status_events(session: AnkiSession, cards: list[ChangedCard]) -> list[EventRow]:
    """Return an event for each suspension and flag that Anki changed, unless a later local one differs."""
    query = f"""SELECT DISTINCT card_id FROM event WHERE learner_id = ? AND card_id IN {ID_LIST}
        AND kind IN ({EventKind.SUSPEND}, {EventKind.FLAG})"""
    newly_linked_ids = encode_json_array(card.link.card_id for card in cards if card.is_newly_linked)
    marked_ids = {
        card_id for (card_id,) in session.db.fetch_rows(query, session.learner_id, newly_linked_ids)
    }
    candidates = {
        link.card_id: ChangedCard(row, link, is_newly_linked)
        for row, link, is_newly_linked in cards
        if (row.suspended, row.flag) != (link.suspended, link.flag) or link.card_id in marked_ids
    }
    logs = {log[0].card_id: log for log in iter_events_by_card(session.db, session.learner_id, candidates)}
    now = session.context.get_timestamp()
    events = []
    for card_id, (row, link, is_newly_linked) in candidates.items():
        log = logs.get(card_id, [])
        sequence = max(now.time, log[-1].sequence + 1 if log else 0)
        for kinds, base_value, value in (
            (_SUSPENSION_KINDS, link.suspended, row.suspended),
            ((EventKind.FLAG,), link.flag, row.flag),
        ):
            history = [event for event in filter_active_events(log) if event.kind in kinds]
            if is_newly_linked:  # The base is what an earlier import has brought from Anki.
                base_value = _get_last_value([event for event in history if event.device == IMPORT_DEVICE_ID])
            local_value = _get_last_value(history)
            is_local_later = local_value != base_value and history and history[-1].time // 1000 > row.modified
            if value not in (base_value, local_value) and not is_local_later:
                kind = _SUSPENSION_KINDS[value] if kinds is _SUSPENSION_KINDS else EventKind.FLAG
                identity = session.learner_id, card_id, sequence, IMPORT_DEVICE_ID, kind.value
                events.append(EventRow(*identity, *now, value=value if kind is EventKind.FLAG else None))
                sequence += 1
    return events


def _get_last_value(history: list[EventRow]) -> int:
    """Return the flag, or whether the card is suspended, after `history`."""
    if not history:
        return 0
    event = history[-1]
    return event.value or 0 if event.kind == EventKind.FLAG else int(event.kind == EventKind.SUSPEND)
