"""Choose Anki's note type for a local note. No type is edited, since that can force a one-way sync."""

from collections.abc import Collection as IdCollection
from copy import replace
from typing import NamedTuple

from anki.collection import Collection
from anki.errors import AnkiException

from flashmt.anki_sync.profile import open_scratch_collection
from flashmt.anki_sync.session import AnkiSession
from flashmt.formats.anki.notetype_conversion import convert_note_type_to_anki
from flashmt.formats.anki.notetype_settings import apply_anki_settings
from flashmt.rendering.notetype import CardTemplate, NoteType
from flashmt.store.note_content import get_cached_note_type


class TypeTarget(NamedTuple):
    """The type in Anki for the notes of one local type."""

    note_type: NoteType
    anki_id: int | None
    """None if `note_type` must be added to Anki."""


def resolve_note_types(session: AnkiSession, type_ids: IdCollection[int]) -> dict[int, TypeTarget]:
    """Return the target of each local type of `type_ids`, except those that Anki rejects."""
    targets = {}
    for type_id in type_ids:
        note_type: NoteType | None = convert_note_type_to_anki(get_cached_note_type(session.db, type_id))
        if note_type and not _find_equivalent_type(session, note_type):
            note_type = _normalize_note_type(note_type)
        if note_type:
            targets[type_id] = TypeTarget(note_type, _find_equivalent_type(session, note_type))
    return targets


def add_note_type(collection: Collection, note_type: NoteType) -> int:
    """Add `note_type` to `collection`, and return its id."""
    models = collection.models
    model = models.new(note_type.name) | {"type": int(note_type.cloze), "css": note_type.css}
    for name in note_type.fields:
        models.add_field(model, models.new_field(name))
    for template in note_type.templates:
        sides = {"qfmt": template.front, "afmt": template.back}
        models.add_template(model, models.new_template(template.name) | sides)
    apply_anki_settings(model, note_type)
    return models.add_dict(model).id


def _find_equivalent_type(session: AnkiSession, note_type: NoteType) -> int | None:
    """Return the id of Anki's type with the same fields, and with the same id or else the same templates."""
    candidates = {
        anki_id: candidate
        for anki_id, candidate in session.note_types.items()
        if (candidate.fields, candidate.cloze) == (note_type.fields, note_type.cloze)
    }
    if note_type.anki_id in candidates:
        return note_type.anki_id
    sides = [(template.front, template.back) for template in note_type.templates]
    equivalent_ids = [
        anki_id
        for anki_id, candidate in candidates.items()
        if [(template.front, template.back) for template in candidate.templates] == sides
    ]
    return max(equivalent_ids, key=lambda anki_id: candidates[anki_id].css == note_type.css, default=None)


def _normalize_note_type(note_type: NoteType) -> NoteType | None:
    """Return `note_type` as Anki would store it, or None if Anki rejects it."""
    with open_scratch_collection() as collection:
        try:
            anki_id = add_note_type(collection, note_type)
        except AnkiException:
            return None
        [model] = (model for model in collection.models.all() if model["id"] == anki_id)
    fields = tuple(field["name"] for field in model["flds"])
    templates = tuple(CardTemplate(entry["name"], entry["qfmt"], entry["afmt"]) for entry in model["tmpls"])
    return replace(note_type, fields=fields, templates=templates, anki_id=None)
