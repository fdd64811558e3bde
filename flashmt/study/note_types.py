"""`collection.note_types`: the note types of a collection, and adding notes of any of them."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, filterfalse

from flashmt.errors import FlashmtError
from flashmt.formats.limits import MAX_NOTE_BYTES, check_size_limit
from flashmt.rendering.cloze import find_cloze_numbers
from flashmt.rendering.fallback import infer_field_mapping
from flashmt.rendering.field_roles import FieldRole, infer_field_role
from flashmt.rendering.fields import convert_html_to_text, split_fields
from flashmt.rendering.notetype import BASIC_NOTE_TYPE, CLOZE_NOTE_TYPE, FieldMapping, NoteType
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_key, is_within_deck, list_decks
from flashmt.store.note_content import load_note_types
from flashmt.store.note_types import count_notes_by_type, find_most_common_type_id, find_sample_fields
from flashmt.study.notes import (
    MISSING_SIDE_MESSAGE,
    Note,
    NoteManager,
    convert_to_field_html,
    derive_built_in_type_id,
)
lazy from flashmt.dictionary.cards import orient_note
lazy from flashmt.study.dictionaries import NoteDraft

_MAX_LISTED_NAMES = 12
_EXAMPLE_FIELD_PATTERN = re.compile(r"examples?|(?:example[ _-]?)?sentence", re.IGNORECASE)


@dataclass(frozen=True)
class NoteTypeInfo:
    """A note type that notes can be added to."""

    name: str
    """Unique in the collection: a repeated name gets a number, as in "Basic (2)"."""
    note_count: int
    id: int
    definition: NoteType = field(repr=False, compare=False)
    _db: Database = field(repr=False, compare=False)

    @property
    def fields(self) -> tuple[str, ...]:
        return self.definition.fields

    @property
    def is_cloze(self) -> bool:
        return self.definition.cloze

    @property
    def is_from_anki(self) -> bool:
        return self.definition.anki_id is not None

    @cached_property
    def front_field(self) -> str:
        """The field that the first card asks, or that has the cloze deletions."""
        if self.is_cloze:
            template = self.definition.templates[0].front
            names = (name for name in self.fields if f"cloze:{name}}}}}" in template)
            return next(names, self._field_mapping.front[0])
        return self._field_mapping.front[0]

    @cached_property
    def back_field(self) -> str | None:
        """The field that answers the first card, or None if the type has only one field."""
        names = (name for name in (*self._field_mapping.back, *self.fields) if name != self.front_field)
        return next(names, None)

    @property
    def extra_fields(self) -> list[str]:
        """The fields other than `front_field` and `back_field`."""
        return [name for name in self.fields if name not in (self.front_field, self.back_field)]

    def accepts_front(self, front: str) -> bool:
        """Return whether `front` and any back generate a card, with cloze deletions only in a cloze type."""
        values = [
            {self.back_field: "back", self.front_field: front or "front"}.get(name, "")
            for name in self.fields
        ]
        return self.is_cloze == bool(find_cloze_numbers(front)) and bool(
            self.definition.list_card_ordinals(values)
        )

    @cached_property
    def _field_mapping(self) -> FieldMapping:
        if sides := self.definition.templates[0].sides:
            return sides
        sample_fields = split_fields(find_sample_fields(self._db, self.id) or "")
        return infer_field_mapping(self.definition, sample_fields, 0)

    def accepts_draft(self, draft: NoteDraft) -> bool:
        """Return whether `map_draft(draft)` makes a valid note."""
        return self.back_field is not None and self.accepts_front(draft.note.front)

    def map_sides(self, front: str, back: str) -> dict[str, str]:
        """Return `front` and `back` by field name, omitting an empty one."""
        if back.strip() and self.back_field is None:
            raise FlashmtError(f"The note type “{self.name}” has only the field “{self.front_field}”.")
        pairs = (self.front_field, front), (self.back_field, back)
        return {name: text for name, text in pairs if name and text.strip()}

    def map_draft(self, draft: NoteDraft, *, word_on_back: bool = False) -> dict[str, str]:
        """Return a dictionary's note by field name. Its reading and example need a field of such a name."""
        note = orient_note(draft.note, word_on_back=word_on_back)
        reading_names = [name for name in self.extra_fields if infer_field_role(name) is FieldRole.READING]
        example_names = [name for name in self.extra_fields if _EXAMPLE_FIELD_PATTERN.fullmatch(name)]
        return (
            dict.fromkeys(reading_names[:1], note.reading)
            | dict.fromkeys(example_names[:1], convert_html_to_text(note.example))
            | self.map_sides(note.front, note.back if self.back_field else "")
        )

    def find_field(self, name: str) -> str:
        """Return the field that `name` denotes, ignoring case. Raise `FlashmtError` if there is none."""
        if field_name := _find_name(name, self.fields):
            return field_name
        raise FlashmtError(
            f"The note type “{self.name}” has no field “{name}”. It has: {_format_names(self.fields)}."
        )


class NoteTypeManager:
    """Lists note types, and adds notes of them. Available as `Collection.note_types`."""

    def __init__(self, db: Database, notes: NoteManager) -> None:
        self._db = db
        self._notes = notes

    def list_all(self) -> list[NoteTypeInfo]:
        """Return the stored and the built-in types, those with the most notes first."""
        return [*self._db.memoize(_load_type_infos)]

    def get(self, name: str) -> NoteTypeInfo:
        """Return the type `name`, ignoring case. Raise `FlashmtError` if there is none."""
        types_by_name = {note_type.name: note_type for note_type in self.list_all()}
        if type_name := _find_name(name, types_by_name):
            return types_by_name[type_name]
        raise FlashmtError(f"There is no note type “{name}”. There are: {_format_names(types_by_name)}.")

    def get_default(self, deck: str, front: str | None = None) -> NoteTypeInfo:
        """Return the type of most notes in `deck`, or else in its sub-decks, or else "Front and back".

        If that type does not accept `front`, return the built-in type that does.
        """
        types_by_id = {note_type.id: note_type for note_type in self.list_all()}
        basic_type = types_by_id[derive_built_in_type_id(BASIC_NOTE_TYPE)]
        usual_type = types_by_id.get(self._db.memoize(_find_usual_type_id, deck) or 0, basic_type)
        if front is None or usual_type.accepts_front(front):
            return usual_type
        return (
            types_by_id[derive_built_in_type_id(CLOZE_NOTE_TYPE)] if find_cloze_numbers(front) else basic_type
        )

    def add_note(
        self, deck: str, fields: Mapping[str, str], tags: Iterable[str] = (), note_type: str | None = None
    ) -> Note:
        """Add a note from plain text, creating `deck` if it is missing.

        Args:
            deck: The deck of all its cards.
            fields: The text by field name. The other fields are empty.
            tags: The note's tags.
            note_type: The name of its type. None selects `get_default(deck)`.
        """
        check_size_limit("The note", sum(map(len, fields.values())), MAX_NOTE_BYTES)
        with self._db.transaction():
            type_info = self.get_default(deck) if note_type is None else self.get(note_type)
            html_by_name = dict.fromkeys(type_info.fields, "")
            for name, text in fields.items():
                if html_by_name[field_name := type_info.find_field(name)]:
                    raise FlashmtError(f"The field “{field_name}” is given twice.")
                html_by_name[field_name] = convert_to_field_html(text)
            _validate_fields(type_info, html_by_name)
            values = [html_by_name[name] for name in type_info.fields]
            return self._notes.insert_note(deck, type_info.id, type_info.definition, values, tags)


def _validate_fields(type_info: NoteTypeInfo, html_by_name: dict[str, str]) -> None:
    """Raise `FlashmtError` unless the fields generate a card that can be studied."""
    name, definition = type_info.name, type_info.definition
    cloze_fields = [field_name for field_name, html in html_by_name.items() if find_cloze_numbers(html)]
    if type_info.is_cloze:
        if type_info.front_field not in cloze_fields:
            raise FlashmtError(f"The field “{type_info.front_field}” of “{name}” needs a {{{{c1::gap}}}}.")
    elif type_info.front_field in cloze_fields:
        raise FlashmtError(f"The note type “{name}” has no gaps. Use “{CLOZE_NOTE_TYPE.name}”.")
    elif definition.is_table or sum(map(bool, html_by_name.values())) < 2:
        for field_name in filter(None, (type_info.front_field, type_info.back_field)):
            if not html_by_name[field_name]:
                raise FlashmtError(f"{MISSING_SIDE_MESSAGE} The field “{field_name}” is empty.")
    if not definition.list_card_ordinals([*html_by_name.values()]):
        raise FlashmtError(f"These fields make no card of “{name}”. Fill in “{type_info.front_field}”.")


def _load_type_infos(db: Database) -> list[NoteTypeInfo]:
    built_in_types = {derive_built_in_type_id(type_): type_ for type_ in (BASIC_NOTE_TYPE, CLOZE_NOTE_TYPE)}
    definitions = built_in_types | load_note_types(db)
    note_counts = count_notes_by_type(db)
    types_by_name: dict[str, NoteTypeInfo] = {}
    for type_id in sorted(
        definitions, key=lambda type_id: (type_id not in built_in_types, -note_counts.get(type_id, 0))
    ):
        name = base_name = definitions[type_id].name
        if name in types_by_name:
            if type_id not in note_counts:  # An import has replaced it with a newer version.
                continue
            numbered_names = (f"{base_name} ({number})" for number in count(2))
            name = next(filterfalse(types_by_name.__contains__, numbered_names))
        types_by_name[name] = NoteTypeInfo(
            name, note_counts.get(type_id, 0), type_id, definitions[type_id], db
        )
    return sorted(types_by_name.values(), key=lambda type_info: -type_info.note_count)


def _find_usual_type_id(db: Database, deck_name: str) -> int | None:
    subtree = [deck for deck in list_decks(db) if is_within_deck(deck.name, deck_name)]
    own_ids = [deck.id for deck in subtree if get_deck_key(deck.name) == get_deck_key(deck_name)]
    if not own_ids:
        return None
    return find_most_common_type_id(db, own_ids) or find_most_common_type_id(
        db, [deck.id for deck in subtree]
    )


def _find_name(name: str, names: Collection[str]) -> str | None:
    if name in names:
        return name
    return next((other for other in names if other.casefold() == name.strip().casefold()), None)


def _format_names(names: Collection[str]) -> str:
    return ", ".join([*names][:_MAX_LISTED_NAMES]) + (", …" if len(names) > _MAX_LISTED_NAMES else "")
