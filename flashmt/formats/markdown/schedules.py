"""Due dates and intervals from Obsidian's schedule comments and Logseq's card properties."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime

from flashmt.formats.bundle import BundleSchedule

_NEW_CARD_SENTINEL_DATE = date(2000, 1, 1)  # The Obsidian plugin's due date for a sibling with no review.
_FSRS_STATE_INDEX = 4  # After the due time, the interval, the stability and the difficulty.
_FSRS_NEW_STATE = "0"
_LEGACY_DATE_FORMATS = ("%d-%m-%Y", "%a %b %d %Y")
_MAX_INTERVAL_DAYS = 99_999


def parse_obsidian_schedules(comment: str, card_indices: range) -> Iterator[BundleSchedule]:
    """Yield the schedules of the started cards among `card_indices`.

    `comment` has an entry for each card: `!due,interval,ease` or `!fsrs,due,interval,stability,...`.
    """
    for card_index, entry in zip(card_indices, comment.strip().removeprefix("!").split("!"), strict=False):
        values = entry.removeprefix("fsrs,").split(",")
        is_new = values[_FSRS_STATE_INDEX : _FSRS_STATE_INDEX + 1] == [_FSRS_NEW_STATE]
        if len(values) > 1 and not is_new and (schedule := _parse_schedule(card_index, values[0], values[1])):
            yield schedule


def parse_logseq_schedule(properties: Mapping[str, str], card_index: int) -> BundleSchedule | None:
    """Return the schedule in a block's `properties`, or None for a new or reset card."""
    due_text = properties.get("card-next-schedule", "")
    return _parse_schedule(card_index, due_text, properties.get("card-last-interval", "0"))


def _parse_schedule(card_index: int, due_text: str, interval_text: str) -> BundleSchedule | None:
    with suppress(ValueError, OverflowError, OSError):
        due_date = _parse_local_date(due_text.strip())
        # Logseq writes an interval of -1 after a lapse.
        interval_days = min(max(round(float(interval_text)), 0), _MAX_INTERVAL_DAYS)
        if due_date > _NEW_CARD_SENTINEL_DATE:
            return BundleSchedule(card_index, due_date.toordinal(), interval_days)
    return None


def _parse_local_date(text: str) -> date:
    for date_format in _LEGACY_DATE_FORMATS if text[4:5] != "-" else ():
        with suppress(ValueError):
            return date.strptime(text, date_format)
    time = datetime.fromisoformat(text)
    return (time.astimezone() if time.tzinfo else time).date()
