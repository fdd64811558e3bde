"""The text of a note as its cards show it, normalized for searching.

`note.search` cannot serve: it is synced, and pooling keys and import matching depend on its exact value. So
the device-local column `note.display_text` overrides it where the two differ. Writers ignore that column;
`ensure_display_text` updates it for the notes that changed since its last call.
"""

import re
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.rendering.cloze import find_cloze_numbers, list_cloze_deletions, render_cloze
from flashmt.rendering.fields import (
    FIELD_SEPARATOR,
    SOUND_TAG_PATTERN,
    convert_html_to_text,
    is_normalized_plain_text,
    join_fields,
    split_fields,
)
from flashmt.rendering.furigana import replace_with_readings
from flashmt.store.database import Database
from flashmt.store.errors import DATABASE_LOCK_TIMEOUT_SECONDS
from flashmt.store.notes import normalize_search_text

VARIANT_SEPARATOR = "\x1e"
"""Precedes the optional second variant of the fields, which has readings in place of the annotated words."""

# Change the version together with `build_display_text`, so that every note is converted again.
_STATE_METADATA_KEY = "display_text_state_v1"

# Letters that have no Unicode decomposition, typographic punctuation, and invisible characters.
_CHARACTER_REPLACEMENTS = frozendict(
    dict(zip("łıøđðħŧ", "lioddht", strict=True))
    | {"æ": "ae", "œ": "oe"}
    | dict.fromkeys("‘’‚‛ʼʻ′׳", "'")
    | dict.fromkeys("“”„‟״", '"')
    | dict.fromkeys("‐‒–—−", "-")
    | dict.fromkeys("\x00\x1e\xad\u0640\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
)
_REPLACED_CHARACTER_PATTERN = re.compile(f"[{''.join(_CHARACTER_REPLACEMENTS)}]")
_CONVERTED_TEXT_PATTERN = re.compile(rf"[\[{{{''.join(_CHARACTER_REPLACEMENTS)}]")
_RUBY_TEXT_PATTERN = re.compile(r"<rt\b[^<>]*+>(.{0,500}?)(?:</rt>|(?=<rt\b|</ruby>))", re.I | re.S)
_KANJI = "\u3005\u3400-\u9fff"
_BRACKETED_READING_PATTERN = re.compile(
    rf" ?(?P<base>(?<![\d{_KANJI}])(?:[\d{_KANJI}]++[ぁ-ヿ]*+|(?<![ぁ-ヿ])[ぁ-ヿ]++))"
    r"\[(?P<reading>[^\W\d][^\[\]\n]{0,60})\]"
)


def fold_text(text: str) -> str:
    """Return `text` without the distinctions that searches ignore: case, accents and typography."""
    return _REPLACED_CHARACTER_PATTERN.sub(
        lambda match: _CHARACTER_REPLACEMENTS[match[0]], normalize_search_text(text)
    )


def build_display_text(joined_fields: str) -> str:
    """Return the folded text of a note's HTML fields, without cloze syntax, sound tags and readings.

    If there are readings or cloze hints, a second variant follows. It has the fields that readings change,
    with the others empty, and then the hints.
    """
    if "[" not in joined_fields and "{{" not in joined_fields and is_normalized_plain_text(joined_fields):
        return fold_text(joined_fields)
    texts, readings, hints = [], [], []
    for field in split_fields(joined_fields):
        if "{{c" in field:
            hints += _list_cloze_hints(field)
            field = render_cloze(field, -1, is_hidden=False)
        text, reading = _split_readings(SOUND_TAG_PATTERN.sub("", field) if "[sound:" in field else field)
        texts.append(text)
        readings.append(reading)
    variants = [texts, readings + hints] if hints or any(readings) else [texts]
    return VARIANT_SEPARATOR.join(fold_text(join_fields(variant)) for variant in variants)


def list_field_variants(display_text: str, field_index: int) -> list[str]:
    """Return the non-empty variants of the field `field_index` in a result of `build_display_text`."""
    return [
        field
        for variant in display_text.split(VARIANT_SEPARATOR)
        for field in variant.split(FIELD_SEPARATOR)[field_index : field_index + 1]
        if field
    ]


def _list_cloze_hints(field: str) -> list[str]:
    if field.count("::") == field.count("{{c"):
        return []
    numbers = sorted(find_cloze_numbers(field))
    hints = (hint for number in numbers for hint in list_cloze_deletions(field, number, is_hidden=True))
    return [convert_html_to_text(hint) for hint in hints if hint != "..."]


def _split_readings(field: str) -> tuple[str, str]:
    """Return the plain text of `field` without its readings, and with only those, or "" if it has none."""
    annotated_field, ruby_count = _RUBY_TEXT_PATTERN.subn(r"[\1]", field)
    annotated_text = text = convert_html_to_text(annotated_field)
    if ruby_count:
        text = convert_html_to_text(_RUBY_TEXT_PATTERN.sub("", field))
    if "[" in text and not text.isascii():
        text = _BRACKETED_READING_PATTERN.sub(r"\g<base>", text)
    if text == annotated_text:
        return text, ""
    return text, _BRACKETED_READING_PATTERN.sub(r"\g<reading>", replace_with_readings(annotated_text))


class _ConversionState(NamedTuple):
    """The state of the column `display_text`."""

    change_id: int = 0
    """The last change whose notes are converted."""
    has_overrides: bool = False
    """If false, the column is NULL in those notes, and a scan saves a tenth of its time by not reading it."""

    @property
    def text_sql(self) -> str:
        return "coalesce(display_text, search)" if self.has_overrides else "search"


def ensure_display_text(db: Database) -> str:
    """Return an SQL expression on `note` for `build_display_text(fields)`, updating the column if needed.

    It never waits for the write lock. If it cannot write, the expression converts the changed notes itself.
    """
    state = _ConversionState(*db.get_metadata(_STATE_METADATA_KEY) or ())
    if state.change_id == db.get_high_water_marks().last_change_id:
        return state.text_sql
    if not db.connection.in_transaction:  # An open change could still modify more notes.
        with suppress(FlashmtError):
            return _update_display_text(db, state).text_sql
    with suppress(sqlite3.OperationalError):  # It is already defined, and a statement is active.
        db.connection.create_function("build_display_text", 1, build_display_text, deterministic=True)
    return f"iif(note.change_id > {state.change_id}, build_display_text(fields), {state.text_sql})"


def _update_display_text(db: Database, state: _ConversionState) -> _ConversionState:
    updates = []
    has_overrides = state.has_overrides
    with db.transaction(write=False):
        last_change_id = db.get_high_water_marks().last_change_id
        query = "SELECT id, change_id, fields, search, display_text FROM note WHERE change_id > ?"
        for note_id, change_id, fields, search_text, old_text in db.execute(query, state.change_id):
            if old_text is None and not (
                _CONVERTED_TEXT_PATTERN.search(search_text) or _RUBY_TEXT_PATTERN.search(fields)
            ):
                continue
            text = build_display_text(fields)
            has_overrides |= text != search_text
            if (new_text := None if text == search_text else text) != old_text:
                updates.append((new_text, note_id, change_id))
    state = _ConversionState(last_change_id, has_overrides)
    db.execute("PRAGMA busy_timeout = 0")
    try:
        with db.transaction():
            db.execute_many("UPDATE note SET display_text = ? WHERE id = ? AND change_id = ?", updates)
            db.set_metadata(_STATE_METADATA_KEY, state)
    finally:
        db.execute(f"PRAGMA busy_timeout = {DATABASE_LOCK_TIMEOUT_SECONDS * 1000}")
    return state
