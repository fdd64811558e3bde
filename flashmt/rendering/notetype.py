"""Note types: their field names, and the templates that generate cards."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from functools import cached_property
from typing import Any, Self

from flashmt.rendering.cloze import find_cloze_numbers
from flashmt.rendering.fields import is_empty_field
from flashmt.rendering.rendered_card import RenderedCard
from flashmt.rendering.templates import TemplateError, iter_field_references, parse_template

# The ordinals of the two cards of a word list row.
FORWARD_ORDINAL = 0
REVERSE_ORDINAL = 1


@dataclass(frozen=True)
class FieldMapping:
    """A card layout given by field names alone. `extras` are shown below the answer."""

    front: tuple[str, ...]
    back: tuple[str, ...]
    extras: tuple[str, ...] = ()

    def swap_sides(self) -> FieldMapping:
        """Return the mapping of the reverse card."""
        return FieldMapping(self.back, self.front, self.extras)

    def to_dict(self) -> dict[str, tuple[str, ...]]:
        return {"front": self.front, "back": self.back, "extras": self.extras}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(tuple(data["front"]), tuple(data["back"]), tuple(data.get("extras", ())))


@dataclass(frozen=True)
class CardTemplate:
    """One card of a note type.

    `front` and `back` are in Anki's template language. If `sides` is set, flashmt renders it instead.
    """

    name: str
    front: str
    back: str
    sides: FieldMapping | None = None

    @classmethod
    def from_field_mapping(cls, name: str, sides: FieldMapping, *, is_cloze: bool = False) -> Self:
        """Return a template that shows `sides`, both in flashmt and in Anki."""
        front = "<br>".join("{{" + "cloze:" * is_cloze + field + "}}" for field in sides.front)
        back = "<br>".join("{{" + field + "}}" for field in sides.back)
        back += "".join(
            "{{#F}}<div class=extra>{{F}}</div>{{/F}}".replace("F", field) for field in sides.extras
        )
        return cls(name, front, (front + "<br>" if is_cloze else "{{FrontSide}}<hr id=answer>") + back, sides)

    def to_dict(self) -> dict[str, Any]:
        sides = None if self.sides is None else self.sides.to_dict()
        return {"name": self.name, "front": self.front, "back": self.back, "sides": sides}


@dataclass(frozen=True)
class NoteType:
    """The field names and card templates that a group of notes shares."""

    name: str
    fields: tuple[str, ...]
    templates: tuple[CardTemplate, ...]
    cloze: bool = False
    css: str = ""
    anki_id: int | None = None
    anki_settings: str = dataclass_field(default="", compare=False)
    """JSON of the settings that only Anki uses, such as the LaTeX preamble. Equality ignores it."""

    @property
    def is_table(self) -> bool:
        """Whether its notes are word list rows, with a forward card and an optional reverse card."""
        return self.anki_id is None and not self.cloze

    @cached_property
    def render_cache(self) -> dict[Hashable, RenderedCard | None]:
        """The entries of `rendering.cache`, by markup structure. None marks an uncacheable one."""
        return {}

    def get_template(self, ordinal: int) -> CardTemplate:
        """Return the template of card `ordinal`. All cards of a cloze note share one template."""
        return self.templates[ordinal if ordinal < len(self.templates) and not self.cloze else 0]

    def list_card_ordinals(self, fields: Sequence[str], *, include_reverse: bool = False) -> list[int]:
        """Return the ordinals of the cards that `fields` generate.

        A word list row's reverse card is included only with `include_reverse`.
        """
        if self.cloze:
            return sorted({number - 1 for field in fields for number in find_cloze_numbers(field)})
        values = dict(zip(self.fields, fields, strict=False))
        templates = self.templates[:1] if self.is_table and not include_reverse else self.templates
        return [
            ordinal for ordinal, template in enumerate(templates) if _has_nonempty_front(template, values)
        ]

    def replace_field_mapping(self, sides: FieldMapping, ordinal: int = 0) -> NoteType:
        """Return a copy whose card `ordinal` shows `sides`. Anki's templates are kept for export."""
        if self.is_table:
            return replace(self, templates=_build_bidirectional_templates(sides))
        target = self.get_template(ordinal)
        templates = tuple(
            replace(template, sides=sides) if template is target else template for template in self.templates
        )
        return replace(self, templates=templates)

    def to_dict(self) -> dict[str, Any]:
        """Return the note type as JSON-compatible values.

        The keys and their order are stored, and an imported note type's id is derived from all but
        `anki_settings`.
        """
        return {
            "name": self.name,
            "fields": self.fields,
            "templates": tuple(template.to_dict() for template in self.templates),
            "cloze": self.cloze,
            "css": self.css,
            "anki_id": self.anki_id,
        } | ({"anki_settings": self.anki_settings} if self.anki_settings else {})

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        templates = []
        for template in data["templates"]:
            sides = FieldMapping.from_dict(template["sides"]) if template["sides"] else None
            templates.append(CardTemplate(template["name"], template["front"], template["back"], sides))
        fields = tuple(data["fields"])
        settings = data.get("anki_settings", "")
        return cls(
            data["name"], fields, tuple(templates), data["cloze"], data["css"], data["anki_id"], settings
        )


def build_table_note_type(
    columns: Sequence[str], front: str, back: str, extras: Sequence[str] | None = None, name: str = ""
) -> NoteType:
    """Return the note type of a table's rows. `extras` defaults to all columns but `front` and `back`."""
    if extras is None:
        extras = [column for column in columns if column not in (front, back)]
    sides = FieldMapping((front,), (back,), tuple(extras))
    return NoteType(
        name or f"{front} and {back}", tuple(columns), _build_bidirectional_templates(sides), css=_DEFAULT_CSS
    )


def build_cloze_note_type(fields: Sequence[str], sides: FieldMapping, name: str) -> NoteType:
    """Return a cloze note type whose deletions are in the fields `sides.front`."""
    return NoteType(
        name,
        tuple(fields),
        (CardTemplate.from_field_mapping("Cloze", sides, is_cloze=True),),
        cloze=True,
        css=_DEFAULT_CSS,
    )


def _build_bidirectional_templates(sides: FieldMapping) -> tuple[CardTemplate, CardTemplate]:
    return CardTemplate.from_field_mapping("Forward", sides), CardTemplate.from_field_mapping(
        "Reverse", sides.swap_sides()
    )


def _has_nonempty_front(template: CardTemplate, values: dict[str, str]) -> bool:
    try:
        references = iter_field_references(parse_template(template.front), values)
    except TemplateError:
        return False
    return any(not is_empty_field(values.get(reference.name, "")) for reference in references)


_DEFAULT_CSS = """\
.card { font-family: sans-serif; font-size: 24px; text-align: center; }
.cloze { font-weight: bold; color: #2a7ae2; }
.extra { font-size: 18px; color: gray; }
"""

BASIC_NOTE_TYPE = build_table_note_type(("Front", "Back"), "Front", "Back", name="Front and back")
CLOZE_NOTE_TYPE = build_cloze_note_type(
    ("Text", "Extra"), FieldMapping(("Text",), (), ("Extra",)), "Fill the gap"
)
