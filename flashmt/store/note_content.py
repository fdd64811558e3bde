"""Values derived from a note's content: its parsed note type, search text, pooling key and edit time."""

from collections.abc import Iterable, Sequence

from flashmt.rendering.fields import convert_html_to_text, join_fields
from flashmt.rendering.notetype import NoteType
from flashmt.store.database import Database
from flashmt.store.ids import derive_id
from flashmt.store.notes import NoteRow, get_note_type_definition, normalize_search_text


def get_cached_note_type(db: Database, note_type_id: int) -> NoteType:
    """Return the parsed note type `note_type_id` from the in-memory cache."""
    return db.memoize(_load_note_type, note_type_id)


def _load_note_type(db: Database, note_type_id: int) -> NoteType:
    return NoteType.from_dict(get_note_type_definition(db, note_type_id))


def load_note_types(db: Database) -> dict[int, NoteType]:
    """Return every stored note type, by id."""
    type_ids = db.fetch_rows("SELECT id FROM note_type WHERE NOT deleted")
    return {type_id: get_cached_note_type(db, type_id) for (type_id,) in type_ids}


def build_search_text(fields: Iterable[str]) -> str:
    """Return the `search` column of a note with these HTML `fields`."""
    return normalize_search_text(join_fields(map(convert_html_to_text, fields)))


def derive_text_key(search_text: str) -> int:
    """Return the pooling key of a note that has no GUID."""
    return derive_id("text", *search_text.split())


def replace_note_fields(note: NoteRow, fields: Sequence[str], time: int) -> NoteRow:
    """Return `note` with new `fields`, edited at `time`. It keeps its id, and its old key as an alias."""
    search_text = build_search_text(fields)
    key = note.key if note.guid else derive_text_key(search_text)
    former_keys = [
        old_key
        for old_key in dict.fromkeys([*note.former_keys.split(), str(note.key)])
        if old_key != str(key)
    ]
    return note._replace(
        fields=join_fields(fields),
        search=search_text,
        key=key,
        former_keys=" ".join(former_keys),
        edited=compute_edit_time(note, time),
    )


def compute_edit_time(note: NoteRow, time: int) -> int:
    """Return `time` in epoch milliseconds, but at least one second after the note's last edit.

    Anki imports a changed note only if its modification time, in seconds, has increased.
    """
    return max(time, note.edited + 1000)
