"""Convert local answers and due days to rows of Anki's `revlog` and `cards`."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from anki.dbproxy import DBProxy

from flashmt.anki_sync.history import LocalLog
from flashmt.anki_sync.session import AnkiSession
from flashmt.formats.anki.constants import ANKI_CARD_TYPE_NEW, ANKI_CARD_TYPE_REVIEW, ANKI_REVLOG_REVIEW
from flashmt.formats.anki.history_writer import classify_revlog_rows
from flashmt.formats.bundle import INTERVAL_PSEUDO_RATING, RESET_PSEUDO_RATING
from flashmt.rating import Rating
from flashmt.store.database import ID_LIST, encode_json_array

_DEFAULT_EASE_PERMILLE = 2500
_SAME_DAY_INTERVAL = -600  # negative seconds
_MAX_INTERVAL_DAYS = 36_500
_MEMORY_STATE_KEYS = ("s", "d", "lrt")
"""In `cards.data`: the stability and the difficulty of FSRS, and the time of the last review."""


class RevlogRow(NamedTuple):
    """A new row of Anki's `revlog`, for the local card `card_id`."""

    id: int
    card_id: int
    rating: int
    interval: int | None
    """None for a card's last row, which has the card's interval."""
    last_interval: int
    duration: int
    revlog_type: int


class CardSchedule(NamedTuple):
    """The local schedule of a card. Both days are None for a new card."""

    card_id: int
    last_day: int | None
    due_day: int | None
    last_time: int | None

    @property
    def interval_days(self) -> int:
        elapsed_days = self.due_day - self.last_day if self.due_day and self.last_day else 0
        return max(0, min(elapsed_days, _MAX_INTERVAL_DAYS))


def build_revlog_rows(session: AnkiSession, log: LocalLog, is_unsent: np.ndarray) -> list[RevlogRow]:
    """Return a row with an unused id for each answer and reset of `log` that the mask `is_unsent` selects."""
    is_included = (log.is_active == 1) & (log.rating >= INTERVAL_PSEUDO_RATING)
    is_included &= np.isin(log.card_id, log.card_id[is_unsent])
    log = log.select_rows(is_included)
    is_reset = log.rating == RESET_PSEUDO_RATING
    revlog_types, elapsed_days, _ = classify_revlog_rows(log.card_id, log.day, is_reset)
    is_last = np.diff(log.card_id, append=-1) != 0
    indices = np.flatnonzero(is_unsent[is_included] & (log.rating >= RESET_PSEUDO_RATING))
    rows = []
    row_id = 0
    for index in indices[np.argsort(log.time[indices], kind="stable")].tolist():
        row_id = session.find_used_revlog_range(max(int(log.time[index]), row_id + 1)).stop
        interval = None if is_last[index] else int(elapsed_days[index + 1])
        card_id, rating, duration = (int(column[index]) for column in (log.card_id, log.rating, log.duration))
        last_interval = int(elapsed_days[index])
        rows.append(
            RevlogRow(row_id, card_id, rating, interval, last_interval, duration, int(revlog_types[index]))
        )
    return rows


def write_revlog_rows(
    anki_db: DBProxy, rows: list[RevlogRow], schedules: dict[int, CardSchedule], anki_ids: dict[int, int]
) -> None:
    """Insert `rows`, and add them to their cards' counts. The dictionaries have local card ids as keys."""

    def build_values(row: RevlogRow) -> tuple[int, ...]:
        is_answer = row.rating != RESET_PSEUDO_RATING
        interval = schedules[row.card_id].interval_days if row.interval is None else row.interval
        return (
            *(row.id, anki_ids[row.card_id], row.rating, is_answer * (interval or _SAME_DAY_INTERVAL)),
            *(row.last_interval, is_answer * _DEFAULT_EASE_PERMILLE, row.duration, row.revlog_type),
        )

    anki_db.executemany("INSERT INTO revlog VALUES (?, ?, -1, ?, ?, ?, ?, ?, ?)", map(build_values, rows))
    answer_counts = Counter(row.card_id for row in rows if row.rating != RESET_PSEUDO_RATING)
    lapse_counts = Counter(
        row.card_id for row in rows if (row.rating, row.revlog_type) == (Rating.AGAIN, ANKI_REVLOG_REVIEW)
    )
    anki_db.executemany(
        "UPDATE cards SET reps = reps + ?, lapses = lapses + ? WHERE id = ?",
        [(count, lapse_counts[card_id], anki_ids[card_id]) for card_id, count in answer_counts.items()],
    )


def write_schedules(
    session: AnkiSession, anki_db: DBProxy, schedules: dict[int, CardSchedule], now_seconds: int
) -> None:
    """Replace the state of the cards whose history changed. `schedules` has Anki ids as keys.

    The cards leave their filtered deck and their learning steps. Their FSRS state is removed, so that Anki
    computes it from the review log at the next answer.
    """
    today = session.context.get_timestamp().day
    next_position = session.profile.collection.get_config("nextPos", 1)
    query = f"SELECT id, type, iif(odid, odue, due), data FROM cards WHERE id IN {ID_LIST}"
    rows = []
    for anki_id, old_type, old_due, data_json in anki_db.all(query, encode_json_array(schedules)):
        schedule = schedules[anki_id]
        data = {key: value for key, value in _parse_data(data_json).items() if key not in _MEMORY_STATE_KEYS}
        position = old_due if old_type == ANKI_CARD_TYPE_NEW else data.pop("pos", None)
        if schedule.last_day or schedule.due_day:
            due = (schedule.due_day or today) - session.profile.creation_day
            values = ANKI_CARD_TYPE_REVIEW, due, max(schedule.interval_days, 1)
            data |= {"lrt": schedule.last_time // 1000} if schedule.last_time else {}
            data |= {} if position is None else {"pos": position}
        else:
            values = ANKI_CARD_TYPE_NEW, next_position if position is None else position, 0
        rows.append((*values, json.dumps(data, separators=(",", ":")), anki_id))
    anki_db.executemany(
        f"""UPDATE cards SET type = ?1, queue = iif(queue < 0, queue, ?1), due = ?2, ivl = ?3, data = ?4,
            factor = iif(?1, coalesce(nullif(factor, 0), {_DEFAULT_EASE_PERMILLE}), 0), left = 0,
            did = iif(odid, odid, did), odid = 0, odue = 0, usn = -1, mod = max(mod + 1, {now_seconds})
        WHERE id = ?5""",
        rows,
    )


def write_due_days(session: AnkiSession, anki_db: DBProxy, schedules: dict[int, CardSchedule]) -> None:
    """Set the due days of started cards that the planner has moved. `schedules` has Anki ids as keys.

    If two clients changed a card, Anki's sync keeps the version with the later `mod`, which setting a flag
    does not advance. So `mod` goes back one second, and any change on another client takes precedence.
    """
    anki_db.executemany(
        f"""UPDATE cards SET type = {ANKI_CARD_TYPE_REVIEW},
            queue = iif(queue < 0, queue, {ANKI_CARD_TYPE_REVIEW}),
            due = ?, ivl = ?, factor = coalesce(nullif(factor, 0), {_DEFAULT_EASE_PERMILLE}), left = 0,
            usn = -1, mod = max(mod - (usn != -1), 0)
        WHERE id = ?""",
        [
            (schedule.due_day - session.profile.creation_day, max(schedule.interval_days, 1), anki_id)
            for anki_id, schedule in schedules.items()
            if schedule.due_day
        ],
    )


def _parse_data(data_json: str) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(data_json))
    return {}
