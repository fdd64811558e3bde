"""The settings of an Anki note type that flashmt does not use, but stores so that an export keeps them.

They have the keys of schema 11. Only values that differ from Anki's defaults are stored.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from flashmt.rendering.notetype import NoteType

_DEFAULT_LATEX_PREAMBLE = (
    "\\documentclass[12pt]{article}\n\\special{papersize=3in,5in}\n\\usepackage[utf8]{inputenc}\n"
    "\\usepackage{amssymb,amsmath}\n\\pagestyle{empty}\n\\setlength{\\parindent}{0in}\n\\begin{document}\n"
)
_INT64_RANGE = range(-(2**63), 2**63)


class Setting(NamedTuple):
    """One setting of a note type, a field or a template."""

    field_number: int
    """Its number in the protobuf message of schema 18."""
    default: str | int | None
    """None for an optional integer."""
    valid_range: range | None = None
    """The integers that Anki accepts. None for a string or a boolean."""


NOTE_TYPE_SETTINGS = frozendict(
    sortf=Setting(2, 0, range(2**16)),
    latexPre=Setting(5, _DEFAULT_LATEX_PREAMBLE),
    latexPost=Setting(6, "\\end{document}"),
    latexsvg=Setting(7, False),
    originalStockKind=Setting(9, 0, range(2**31)),
)
FIELD_SETTINGS = frozendict(
    sticky=Setting(1, False),
    rtl=Setting(2, False),
    font=Setting(3, "Arial"),
    size=Setting(4, 20, range(1, 2**16)),
    description=Setting(5, ""),
    plainText=Setting(6, False),
    collapsed=Setting(7, False),
    excludeFromSearch=Setting(8, False),
    id=Setting(9, None, _INT64_RANGE),
    tag=Setting(10, None, range(2**32)),  # Image occlusion finds its fields by this.
    preventDeletion=Setting(11, False),
)
TEMPLATE_SETTINGS = frozendict(
    bqfmt=Setting(3, ""),
    bafmt=Setting(4, ""),
    bfont=Setting(6, ""),
    bsize=Setting(7, 0, range(2**8)),
    id=Setting(8, None, _INT64_RANGE),
)


def encode_anki_settings(
    model: Mapping[str, Any], fields: Iterable[Mapping[str, Any]], templates: Iterable[Mapping[str, Any]]
) -> str:
    """Return `NoteType.anki_settings` for the schema 11 values of a type, its fields and its templates."""
    settings = {
        "model": _select_custom_values(model, NOTE_TYPE_SETTINGS),
        "fields": [_select_custom_values(field, FIELD_SETTINGS) for field in fields],
        "templates": [_select_custom_values(template, TEMPLATE_SETTINGS) for template in templates],
    }
    has_values = settings["model"] or any(settings["fields"]) or any(settings["templates"])
    return json.dumps(settings) if has_values else ""


def apply_anki_settings(model: dict[str, Any], note_type: NoteType) -> None:
    """Set each setting in the schema 11 `model` to the value that `note_type` stores, or to its default."""
    settings = json.loads(note_type.anki_settings or "{}")
    for targets, stored_values, definitions in (
        ([model], [settings.get("model", {})], NOTE_TYPE_SETTINGS),
        (model["flds"], settings.get("fields", []), FIELD_SETTINGS),
        (model["tmpls"], settings.get("templates", []), TEMPLATE_SETTINGS),
    ):
        for target in targets:
            target.update(
                {key: item.default for key, item in definitions.items() if item.default is not None}
            )
        for target, values in zip(targets, stored_values, strict=False):
            target.update(values)
    if model["sortf"] >= len(model["flds"]):
        model["sortf"] = 0


def _select_custom_values(values: Mapping[str, Any], definitions: Mapping[str, Setting]) -> dict[str, Any]:
    """Return those of `values` that are valid, and neither empty nor the default."""
    selected: dict[str, Any] = {}
    for key, (_, default, valid_range) in definitions.items():
        value = values.get(key)
        if valid_range is not None:
            value = value if type(value) is int and value in valid_range else default
        elif isinstance(default, bool):
            value = value in (True, "true")
        else:
            value = value.encode(errors="replace").decode() if value and isinstance(value, str) else default
        if value != default:
            selected[key] = value
    return selected
