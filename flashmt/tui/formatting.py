"""Formats numbers, dates and card states for display."""

from collections.abc import Mapping
from datetime import date

from flashmt.rating import Rating
from flashmt.scheduler.answering import UndoResult
from flashmt.study.cards import Card
from flashmt.text import pluralize

RATING_LABELS: Mapping[int, str] = frozendict(
    {Rating.AGAIN: "Again", Rating.HARD: "Hard", Rating.GOOD: "Good", Rating.EASY: "Easy"}
)
_UNDO_ACTION_LABELS = frozendict(
    flag="flag",
    bury="burying",
    suspend="suspension",
    resume="resuming",
    reset="reset",
    due="new date",
    confusion="confusion",
)
_RELATIVE_DAY_LABELS = frozendict({-1: "yesterday", 0: "today", 1: "tomorrow"})


def format_occurrence_count(count: int) -> str:
    """Format `count` as "once" or "N times"."""
    return "once" if count == 1 else f"{count:,} times"


def get_first_line(back_text: str) -> str:
    """Return the answer line of `back_text`, without the examples and notes that follow it."""
    return back_text.partition("\n")[0]


def format_duration_minutes(minutes: float) -> str:
    """Format `minutes` as "N min", or as "H h N min" from 100 minutes."""
    if 0 < minutes < 1:
        return "under 1 min"
    hours, remaining_minutes = divmod(round(minutes), 60)
    return f"{hours:,} h {remaining_minutes} min" if minutes >= 100 else f"{round(minutes)} min"


def format_optional_percent(fraction: float | None) -> str:
    """Format `fraction` as a whole percentage, or None as an empty string."""
    return "" if fraction is None else f"{fraction:.0%}"


def format_interval(days: int) -> str:
    """Format a review interval of `days` in days, months or years."""
    if days <= 0:
        return "later today"
    if days < 60:
        return pluralize(days, "day")
    return f"{days / 30.4:.0f} months" if days < 550 else f"{days / 365.25:.1f} years"


def format_relative_date(day: date, today: date) -> str:
    """Format `day` as a word if it is within a day of `today`, else as a date without the current year."""
    if label := _RELATIVE_DAY_LABELS.get((day - today).days):
        return label
    return f"{day.day} {day:%b}" + ("" if day.year == today.year else f" {day.year}")


def format_progress_bar(fraction: float, width: int) -> str:
    """Format a bar of `width` cells. The filled part is a heavier line, so it needs no colour."""
    filled_width = round(min(max(fraction, 0), 1) * width)
    return "━" * filled_width + "─" * (width - filled_width)


def format_due_status(card: Card, today: date) -> str:
    """Format the due date of `card`, or the reason why it has none."""
    if card.suspended:
        return "suspended"
    if card.due:
        return format_relative_date(card.due, today)
    return "new" if card.new else "not set"


def format_undo_message(result: UndoResult | None) -> str:
    """Format the notification for an undo. `result` is None if the undo stack was empty."""
    if result is None:
        return "Nothing to undo."
    count_suffix = f", of {len(result.card_ids):,} cards" if len(result.card_ids) > 1 else ""
    return f"Took back the last {_UNDO_ACTION_LABELS.get(result.action, 'answer')}{count_suffix}."
