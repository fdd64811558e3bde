"""Reversible conversion of flashmt's built-in note types to Anki note types.

The field mapping is stored as JSON in a CSS comment.
"""

import json
import re
from dataclasses import replace
from hashlib import blake2b

from flashmt.rendering.notetype import FieldMapping, NoteType, build_cloze_note_type, build_table_note_type

_REVERSE_FLAG_FIELD_NAME = "Both ways"
"""An added last field, nonempty if the note has a reverse card. Without it, every note would get one."""

_MIN_DERIVED_ID = 1_577_836_800_000  # 2020-01-01 in epoch milliseconds
_FIELD_MAPPING_COMMENT_PATTERN = re.compile(r"\n/\* flashmt (\{.*\}) \*/")


def convert_note_type_to_anki(note_type: NoteType) -> NoteType:
    """Return the Anki equivalent of a built-in `note_type`. Return any other type unchanged."""
    forward_template, *other_templates = note_type.templates
    mapping = forward_template.sides
    if note_type.anki_id is not None or mapping is None:
        return note_type
    mapping_json = json.dumps(mapping.to_dict())
    escaped_json = mapping_json.replace("*", "\\u002a")  # "*/" would end the comment.
    note_type = replace(note_type, css=f"{note_type.css}\n/* flashmt {escaped_json} */")
    if note_type.cloze:
        return note_type
    collision_count = sum(name.casefold().startswith("both ways") for name in note_type.fields)
    flag_name = _REVERSE_FLAG_FIELD_NAME + "!" * collision_count
    conditional_front = f"{{{{#{flag_name}}}}}{other_templates[0].front}{{{{/{flag_name}}}}}"
    reverse_template = replace(other_templates[0], front=conditional_front)
    return replace(
        note_type, fields=(*note_type.fields, flag_name), templates=(forward_template, reverse_template)
    )


def convert_note_type_from_anki(note_type: NoteType) -> NoteType:
    """Invert `convert_note_type_to_anki`, unless the fields or the templates were edited in Anki."""
    try:
        mapping_json = json.loads(_FIELD_MAPPING_COMMENT_PATTERN.findall(note_type.css)[0])
        mapping = FieldMapping(**{side: tuple(map(str, names)) for side, names in mapping_json.items()})
    except IndexError, ValueError, TypeError:
        return note_type
    if note_type.cloze:
        builtin_type = build_cloze_note_type(note_type.fields, mapping, note_type.name)
    else:
        table_type = build_table_note_type(note_type.fields[:-1], "", "", name=note_type.name)
        builtin_type = table_type.replace_field_mapping(mapping)
    exported_type = convert_note_type_to_anki(builtin_type)
    exported_templates = tuple(replace(template, sides=None) for template in exported_type.templates)
    is_unedited = exported_templates == note_type.templates and exported_type.fields == note_type.fields
    return builtin_type if is_unedited else note_type


def derive_note_type_id(note_type: NoteType) -> int:
    """Return the Anki id of the built-in `note_type` in its first export."""
    anki_type = convert_note_type_to_anki(note_type)
    return derive_anki_id(anki_type.name, *anki_type.fields, anki_type.css)


def derive_anki_id(*key_parts: object) -> int:
    """Hash `key_parts` to a stable id. Anki reads an id as a creation time, so it lies in 2020 or 2021."""
    digest = blake2b(repr(key_parts).encode(), digest_size=8).digest()
    return _MIN_DERIVED_ID + int.from_bytes(digest) % 2**35
