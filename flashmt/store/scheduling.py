"""Queries for the scheduler: due, new and sampled cards, recent reviews, and updates of due days.

Card ids are hashes, so selecting by a remainder of the id, or by the lowest ids, gives an unbiased sample.
Queries whose result goes straight into an array return plain tuples, to avoid a conversion for each row.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from flashmt.bulk import build_records_from_rows
from flashmt.store.activity import MAX_COUNTED_ANSWER_MS
from flashmt.store.cards import (
    CARD_PROGRESS_JOIN_SQL,
    FORECAST_DIFFICULTY_SQL,
    ITEM_DIFFICULTY_SQL,
    CardScope,
)
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.events import ACTIVE_EVENT_SQL, IMPORT_DEVICE_ID, EventKind

type StartedCardRow = tuple[int, int, int, bytes, float, int, int, bool]
"""`(card_id, deck_id, note_id, state, difficulty, last_day, due day or 0, pinned)`."""


class NewCardRow(NamedTuple):
    """A card that the learner has not started."""

    card_id: int
    deck_id: int
    note_id: int


class PlacementProbeRow(NamedTuple):
    """An answer in a placement test."""

    card_id: int
    deck_id: int
    rating: int


class DayReviewRow(NamedTuple):
    """One review on a given study day."""

    card_id: int
    deck_id: int
    note_id: int
    kind: int
    seconds: float | None
    is_new: bool
    """Whether the card was started on that day."""


class RatingCountRow(NamedTuple):
    """The number of answers with one rating for one card."""

    card_id: int
    rating: int
    answer_count: int


class DueCountRow(NamedTuple):
    """The number of cards of one deck that are due on one day."""

    deck_id: int
    due_day: int
    card_count: int


_SELECT_STARTED_CARDS_SQL = f"""SELECT card.id, deck_id, note_id, state, {FORECAST_DIFFICULTY_SQL},
        last_day, coalesce(due, 0), pinned
    FROM progress CROSS JOIN card ON card.id = progress.card_id LEFT JOIN item ON item.card_id = card.id
    WHERE learner_id = ?1 AND state IS NOT NULL AND NOT suspended"""
"""A query for `StartedCardRow`, to which conditions can be appended. Parameter 1 is the learner id."""
# With ORDER BY, SQLite evaluates EXCEPT as a merge, which is faster than a join. LIMIT stops it from
# discarding the subquery's ORDER BY.
_NEW_CARDS_SQL = """(SELECT id AS new_id FROM card EXCEPT
        SELECT card_id FROM progress WHERE learner_id = ?1 AND (first_day IS NOT NULL OR suspended)
        ORDER BY 1 LIMIT -1)
    CROSS JOIN card ON card.id = new_id"""
"""A FROM clause for the new, unsuspended rows of `card`. Parameter 1 is the learner id."""

_MAX_FUTURE_DAY_COUNT = 7
_SOURCE_SAMPLE_SIZE = 9


def list_due_cards(db: Database, learner_id: int, scope: CardScope, day: int) -> list[StartedCardRow]:
    """Return the cards that are due by `day` or unscheduled, and were not reviewed or buried on `day`."""
    query = f"""{_SELECT_STARTED_CARDS_SQL} AND coalesce(due, 0) <= ?2 AND last_day < ?2 AND buried IS NOT ?2
        AND {scope.sql_condition}"""
    return db.fetch_rows(query, learner_id, day)


def list_early_review_cards(
    db: Database, learner_id: int, scope: CardScope, day: int, min_elapsed_fraction: float, limit: int
) -> list[StartedCardRow]:
    """Return at most `limit` unpinned cards due after `day`, by descending elapsed interval fraction."""
    return db.fetch_rows(
        f"""{_SELECT_STARTED_CARDS_SQL} AND due > ?2 AND ?2 - last_day >= ?3 * (due - last_day)
        AND last_day < ?2 AND buried IS NOT ?2 AND NOT pinned AND {scope.sql_condition}
        ORDER BY 1.0 * (due - last_day) / (?2 - last_day) LIMIT ?4""",
        learner_id,
        day,
        min_elapsed_fraction,
        limit,
    )


def iter_new_cards(db: Database, learner_id: int, scope: CardScope, day: int) -> Iterator[NewCardRow]:
    """Yield the new cards available on `day`: those with a manual due day first, then by position."""
    query = f"""SELECT card.id, deck_id, note_id
        FROM {_NEW_CARDS_SQL} LEFT JOIN progress ON (learner_id, card_id) = (?1, card.id)
        WHERE {scope.sql_condition} AND buried IS NOT ?2 AND (due IS NULL OR due <= ?2)
        ORDER BY due IS NULL, position"""
    with closing(db.execute(query, learner_id, day)) as rows:
        yield from map(NewCardRow._make, rows)


def list_placement_probes(db: Database, learner_id: int) -> list[PlacementProbeRow]:
    """Return the learner's placement test answers that have not been undone."""
    query = f"""SELECT card_id, deck_id, rating
        FROM event INDEXED BY event_probe JOIN card ON card.id = card_id
        WHERE learner_id = ? AND kind = {EventKind.PROBE} AND {ACTIVE_EVENT_SQL}"""
    return build_records_from_rows(PlacementProbeRow, db.fetch_rows(query, learner_id))


def list_reviews_on_day(db: Database, learner_id: int, day: int) -> list[DayReviewRow]:
    """Return the reviews on `day` that have not been undone, with durations capped."""
    query = f"""SELECT card.id, deck_id, note_id, kind, min(duration, {MAX_COUNTED_ANSWER_MS}) / 1000.0,
            first_day IS ?2
        FROM event INDEXED BY event_day JOIN card ON card.id = event.card_id
            JOIN progress ON (progress.learner_id, progress.card_id) = (?1, card.id)
        WHERE event.learner_id = ?1 AND day = ?2 AND kind <= {EventKind.PROBE} AND {ACTIVE_EVENT_SQL}"""
    return build_records_from_rows(DayReviewRow, db.fetch_rows(query, learner_id, day))


def count_ratings_since_day(
    db: Database, learner_id: int, card_ids: Collection[int], first_day: int
) -> list[RatingCountRow]:
    """Count the answers to `card_ids` from `first_day` on, by card and rating."""
    query = f"""SELECT card_id, rating, count(*) FROM event INDEXED BY event_identity
        WHERE learner_id = ? AND card_id IN {ID_LIST} AND day >= ?
            AND kind = {EventKind.ANSWER} AND {ACTIVE_EVENT_SQL}
        GROUP BY card_id, rating"""
    rows = db.fetch_rows(query, learner_id, encode_json_array(card_ids), first_day)
    return build_records_from_rows(RatingCountRow, rows)


def count_due_cards(db: Database, learner_id: int, scope: CardScope, last_day: int) -> list[DueCountRow]:
    """Count the cards that are due by `last_day`, by deck and due day."""
    query = f"""SELECT deck_id, due, count(*) FROM progress CROSS JOIN card ON card.id = card_id
        WHERE learner_id = ? AND due <= ? AND state IS NOT NULL AND NOT suspended AND {scope.sql_condition}
        GROUP BY deck_id, due"""
    return build_records_from_rows(DueCountRow, db.fetch_rows(query, learner_id, last_day))


def get_deck_difficulties_and_card_sd(
    db: Database, deck_id: int, card_id: int
) -> tuple[list[float], float | None]:
    """Return the difficulties of the deck's cards, and the posterior SD of `card_id` (None if not fitted)."""
    rows = db.fetch_rows(f"SELECT {ITEM_DIFFICULTY_SQL} FROM card WHERE deck_id = ? AND NOT deleted", deck_id)
    difficulty_sd = db.fetch_value("SELECT spread FROM item WHERE card_id = ?", card_id)
    return [difficulty for (difficulty,) in rows], difficulty_sd


def filter_available_card_ids(db: Database, learner_id: int, card_ids: Collection[int], day: int) -> set[int]:
    """Return those of `card_ids` that can still be studied on `day`."""
    rows = db.fetch_rows(
        f"""SELECT card.id FROM {CARD_PROGRESS_JOIN_SQL} WHERE card.id IN ({", ".join(map(str, card_ids))})
        AND NOT deleted AND suspended IS NOT TRUE AND buried IS NOT ?2 AND last_day IS NOT ?2
        AND NOT (pinned IS TRUE AND due > ?2)""",
        learner_id,
        day,
    )
    return {card_id for (card_id,) in rows}


def filter_card_ids_in_scope(db: Database, scope: CardScope, card_ids: Collection[int]) -> set[int]:
    """Return those of `card_ids` that `scope` selects."""
    query = f"SELECT id FROM card WHERE id IN {ID_LIST} AND {scope.sql_condition}"
    return {card_id for (card_id,) in db.fetch_rows(query, encode_json_array(card_ids))}


def update_due_days(db: Database, learner_id: int, updates: Iterable[tuple[int, int, int]]) -> None:
    """Apply `(card_id, last_day, due_day)` updates, skipping cards that are pinned or were since reviewed."""
    db.execute_many(
        f"""UPDATE progress SET due = ?3
        WHERE learner_id = {learner_id} AND card_id = ?1 AND last_day = ?2 AND NOT pinned""",
        updates,
    )


def correct_future_review_days(db: Database, learner_id: int, today: int) -> None:
    """Move the last review of cards answered while the clock ran fast to the day on which study resumed.

    If more than `_MAX_FUTURE_DAY_COUNT` study days are in the future, the current clock is more likely to be
    wrong, and nothing is changed.
    """
    max_valid_day = today + 1  # A change of time zone can move the study day back by one.
    query = (
        "SELECT count(DISTINCT day), max(id) FROM event INDEXED BY event_day WHERE learner_id = ? AND day > ?"
    )
    [(future_day_count, last_future_event_id)] = db.fetch_rows(query, learner_id, max_valid_day)
    if not 0 < future_day_count <= _MAX_FUTURE_DAY_COUNT:
        return
    query = "SELECT day FROM event NOT INDEXED WHERE id > ? AND learner_id = ? ORDER BY id LIMIT 1"
    if (resumed_day := db.fetch_value(query, last_future_event_id, learner_id)) is not None:
        # A replay of the log restores a card's `last_day`, but not its `due`.
        db.execute(
            """UPDATE progress SET due = iif(due >= last_day, due - last_day + ?3, due), last_day = ?3
            WHERE learner_id = ?1 AND last_day > ?2""",
            learner_id,
            max_valid_day,
            resumed_day,
        )


class CardSampleSpec(NamedTuple):
    """A systematic sample of one in every `stride` cards."""

    stride: int
    offset: int | None
    """Selects the stratum: `stride` consecutive offsets cover all cards. None samples from every stratum."""
    include_due_before: int | None
    """If given, every card that is unscheduled or due before this day is included too."""


def sample_started_cards(
    db: Database, learner_id: int, scope: CardScope, sample: CardSampleSpec
) -> list[StartedCardRow]:
    """Return the started, unsuspended cards in `scope` that `sample` selects."""
    sampling_key = "progress.card_id >> 16" if sample.offset is None else "progress.card_id + ?3"
    query = f"""{_SELECT_STARTED_CARDS_SQL} AND (({sampling_key}) % ?2 = 0 OR coalesce(due, 0) < ?4)
        AND {scope.sql_condition}"""
    return db.fetch_rows(query, learner_id, *sample)


def count_started_cards(
    db: Database, learner_id: int, scope: CardScope, stride: int = 1
) -> list[tuple[int, int]]:
    """Return `(deck_id, started card count)` pairs, estimated from one in every `stride` cards."""
    return db.fetch_rows(
        f"""SELECT deck_id, count(*) * ?2 FROM progress CROSS JOIN card ON card.id = card_id
        WHERE learner_id = ?1 AND card_id % ?2 = 0 AND state IS NOT NULL AND NOT suspended
            AND {scope.sql_condition}
        GROUP BY deck_id""",
        learner_id,
        stride,
    )


def list_recent_or_due_cards(
    db: Database, learner_id: int, scope: CardScope, first_day: int, last_day: int
) -> list[StartedCardRow]:
    """Return the cards that were reviewed since `first_day`, are due by `last_day` or are unscheduled."""
    query = f"""{_SELECT_STARTED_CARDS_SQL} AND (last_day >= ?2 OR coalesce(due, 0) <= ?3)
        AND {scope.sql_condition}"""
    return db.fetch_rows(query, learner_id, first_day, last_day)


def filter_import_scheduled_card_ids(db: Database, learner_id: int, card_ids: Collection[int]) -> list[int]:
    """Return those of `card_ids` that have a due day and whose last event was imported."""
    rows = db.fetch_rows(
        f"""SELECT card_id FROM progress
            JOIN event INDEXED BY event_identity USING (learner_id, card_id, sequence)
        WHERE learner_id = ? AND card_id IN {ID_LIST}
            AND device = {IMPORT_DEVICE_ID} AND progress.due IS NOT NULL""",
        learner_id,
        encode_json_array(card_ids),
    )
    return [card_id for (card_id,) in rows]


def sample_new_cards(
    db: Database, learner_id: int, scope: CardScope, limit: int
) -> list[tuple[int, int, float]]:
    """Return `(deck_id, note_id, difficulty)` for a sample of at most `limit` new cards, by position."""
    return db.fetch_rows(
        f"""SELECT deck_id, note_id, difficulty FROM (
            SELECT deck_id, note_id, {FORECAST_DIFFICULTY_SQL} AS difficulty, position
            FROM {_NEW_CARDS_SQL} LEFT JOIN item ON item.card_id = card.id
            WHERE {scope.sql_condition} LIMIT ?2)
        ORDER BY position""",
        learner_id,
        limit,
    )


def count_new_cards(db: Database, learner_id: int, scope: CardScope) -> list[tuple[int, int]]:
    """Return `(deck_id, new card count)` pairs."""
    return db.fetch_rows(
        f"SELECT deck_id, count(*) FROM {_NEW_CARDS_SQL} WHERE {scope.sql_condition} GROUP BY deck_id",
        learner_id,
    )


def list_main_sources(db: Database, deck_id_groups: Iterable[Collection[int]]) -> list[str]:
    """Return the most common `note.source` in a sample of the cards of each of `deck_id_groups`.

    It is empty for notes that were added by hand or came from Anki, and for decks without cards.
    """
    query = f"""SELECT iif(anki_id IS NULL, source, '') AS main_source FROM note JOIN (
            SELECT note_id FROM card WHERE deck_id IN {ID_LIST} AND NOT deleted LIMIT {_SOURCE_SAMPLE_SIZE}
        ) ON note.id = note_id GROUP BY main_source ORDER BY count(*) DESC, main_source DESC"""
    return [db.fetch_value(query, encode_json_array(deck_ids)) or "" for deck_ids in deck_id_groups]


def list_recent_answers(
    db: Database, learner_id: int, limit: int
) -> list[tuple[int, int, int, int, int, int]]:
    """Return `(deck_id, day, rating, duration_ms, first_day, previous_day)` for the last `limit` answers.

    Showings count as answers. `first_day` is the day on which the card was started, and `previous_day` that
    of its preceding review, reset or interval event. Each is 0 if there is none.
    """
    return db.fetch_rows(
        f"""SELECT deck_id, day, rating, min(coalesce(duration, 0), {MAX_COUNTED_ANSWER_MS}),
            coalesce((SELECT first_day FROM progress WHERE (learner_id, card_id) = (?1, card.id)), 0),
            coalesce((
                SELECT day FROM event INDEXED BY event_identity
                WHERE (learner_id, card_id) = (?1, answer.card_id) AND sequence < answer.sequence
                    AND kind <= {EventKind.INTERVAL} AND {ACTIVE_EVENT_SQL}
                ORDER BY sequence DESC LIMIT 1), 0)
        FROM (SELECT card_id, sequence, day, rating, duration FROM event INDEXED BY event_day
            WHERE learner_id = ?1 AND kind <= {EventKind.SHOWING} AND {ACTIVE_EVENT_SQL}
            ORDER BY day DESC LIMIT ?2
        ) AS answer CROSS JOIN card ON card.id = answer.card_id""",
        learner_id,
        limit,
    )
