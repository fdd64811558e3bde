"""Restore the invariants between rows after the rows were merged one by one.

The rules are deterministic, so every device resolves a conflict in the same way.
"""

from collections.abc import Collection, Set
from copy import replace

from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.events import EventKind
from flashmt.store.notes import get_note_rows
from flashmt.store.repair import resolve_deck_name_collisions, undelete_cards_and_parents
from flashmt.sync.merge import CONFLICT_TAG
from flashmt.sync.results import CardAnswerCounts, MergeResult

CLASS_SOURCE_PREFIX = "class\x1f"
"""The prefix of a published note's `source`. The source of an imported file never has it."""

_MAX_SQLITE_INTEGER = 2**63 - 1


def resolve_cross_row_conflicts(
    db: Database, learner_id: int, result: MergeResult, studied_card_ids: Set[int], last_event_id: int
) -> MergeResult:
    """Undelete the cards that are still in use, with their parents, and rename decks whose names collide.

    Args:
        db: The collection, in the transaction of the merge.
        learner_id: The learner who syncs.
        result: The result of merging the rows.
        studied_card_ids: The cards of the events after `last_event_id`.
        last_event_id: The id of the last event before this transaction.

    Returns:
        `result` with the final undeleted cards, conflicting notes and renamed decks.
    """
    kept_card_ids = _find_delete_conflicts(db, learner_id, result, studied_card_ids, last_event_id)
    kept_card_ids |= _find_cards_of_undeleted_notes(db, result.undeleted_note_ids)
    new_deck_names = {}
    if kept_card_ids or result.row_count:
        _cascade_class_note_deletions(db, kept_card_ids | result.undeleted_card_ids)
        undelete_cards_and_parents(db, kept_card_ids)
        new_deck_names = resolve_deck_name_collisions(db)
    previously_deleted_ids = {
        card_id for card_id, was_deleted in result.was_deleted_by_card_id.items() if was_deleted
    }
    # A teacher who publishes a withdrawn card again resolves no conflict.
    previously_deleted_ids -= _filter_class_card_ids(db, previously_deleted_ids)
    candidate_ids = result.undeleted_card_ids | kept_card_ids | previously_deleted_ids
    conflict_notes = get_note_rows(db, result.conflict_note_ids)
    return replace(
        result,
        undeleted_card_ids=candidate_ids - _filter_deleted_card_ids(db, candidate_ids),
        conflict_note_ids={note.id for note in conflict_notes if CONFLICT_TAG in note.tags.split()},
        new_name_by_old_name=result.new_name_by_old_name | new_deck_names,
    )


def count_card_answers(
    db: Database, learner_id: int, card_ids: Collection[int], last_event_id: int = _MAX_SQLITE_INTEGER
) -> list[CardAnswerCounts]:
    """Count the answers to each card by the learner and by other learners, up to `last_event_id`."""
    count_query = f"""SELECT count(*) FROM event
        WHERE card_id = cards.value AND kind <= {EventKind.PROBE} AND +id <= ?3 AND learner_id"""
    rows = db.fetch_rows(
        f"""SELECT value, ({count_query} = ?1), ({count_query} IN (SELECT id FROM learner WHERE id != ?1))
        FROM json_each(?2) AS cards""",
        learner_id,
        encode_json_array(card_ids),
        last_event_id,
    )
    return [*map(CardAnswerCounts._make, rows)]


def undelete_class_reverse_cards(db: Database, note_id: int) -> None:
    """Undelete the reverse card that was deleted with a class note. Call it before undeleting the note."""
    db.execute(
        """UPDATE card SET deleted = FALSE, change_id = ? WHERE note_id = ?2 AND deleted AND reverse
        AND change_id = (SELECT change_id FROM note WHERE id = ?2 AND instr(source, ?) = 1)""",
        db.ensure_change_id(),
        note_id,
        CLASS_SOURCE_PREFIX,
    )


def _filter_class_card_ids(db: Database, card_ids: Collection[int]) -> set[int]:
    rows = db.fetch_rows(
        f"""SELECT card.id FROM card JOIN note ON note.id = note_id
        WHERE card.id IN {ID_LIST} AND instr(source, ?) = 1""",
        encode_json_array(card_ids),
        CLASS_SOURCE_PREFIX,
    )
    return {card_id for (card_id,) in rows}


def _filter_deleted_card_ids(db: Database, card_ids: Collection[int]) -> set[int]:
    rows = db.fetch_rows(
        f"SELECT id FROM card WHERE deleted AND id IN {ID_LIST}", encode_json_array(card_ids)
    )
    return {card_id for (card_id,) in rows}


def _find_delete_conflicts(
    db: Database, learner_id: int, result: MergeResult, studied_card_ids: Set[int], last_event_id: int
) -> set[int]:
    """Return the deleted cards that have more answers than any device with the tombstone had seen."""
    tombstone_ids = {counts.card_id for counts in result.remote_answer_counts}
    candidate_ids = _filter_deleted_card_ids(db, studied_card_ids | tombstone_ids)
    already_deleted_ids = [
        card_id for card_id in candidate_ids if result.was_deleted_by_card_id.get(card_id, True)
    ]
    local_answer_counts = count_card_answers(db, learner_id, already_deleted_ids, last_event_id)
    seen_own_counts = dict.fromkeys(candidate_ids, 0)
    seen_others_counts = dict.fromkeys(candidate_ids, 0)
    for card_id, own_count, others_count in result.remote_answer_counts + local_answer_counts:
        if card_id in candidate_ids:
            seen_own_counts[card_id] = max(seen_own_counts[card_id], own_count)
            seen_others_counts[card_id] = max(seen_others_counts[card_id], others_count)
    return {
        card_id
        for card_id, own_count, others_count in count_card_answers(db, learner_id, candidate_ids)
        if own_count > seen_own_counts[card_id] or others_count > seen_others_counts[card_id]
    }


def _cascade_class_note_deletions(db: Database, kept_card_ids: Collection[int]) -> None:
    """Delete the remaining cards of deleted class notes, except `kept_card_ids`.

    The teacher has no tombstone for a reverse card that a learner added. It takes its note's change id, by
    which `undelete_class_reverse_cards` identifies it.
    """
    db.execute(
        f"""UPDATE card SET deleted = TRUE, change_id = (SELECT change_id FROM note WHERE id = note_id)
        WHERE NOT deleted AND id NOT IN {ID_LIST}
        AND note_id IN (SELECT id FROM note WHERE deleted AND instr(source, ?) = 1)""",
        encode_json_array(kept_card_ids),
        CLASS_SOURCE_PREFIX,
    )


def _find_cards_of_undeleted_notes(db: Database, note_ids: Collection[int]) -> set[int]:
    """Return the most recently deleted cards of each undeleted note that has no card left.

    A card that was deleted earlier was not deleted with its note, and stays deleted.
    """
    rows = db.fetch_rows(
        f"""SELECT id FROM (
            SELECT card.id, min(card.deleted) OVER siblings AS are_all_deleted,
                time = max(time) OVER siblings AS is_latest
            FROM card JOIN change ON change.id = card.change_id JOIN note ON note.id = note_id
            WHERE note_id IN {ID_LIST} AND NOT note.deleted WINDOW siblings AS (PARTITION BY note_id)
        ) WHERE are_all_deleted AND is_latest""",
        encode_json_array(note_ids),
    )
    return {card_id for (card_id,) in rows}
