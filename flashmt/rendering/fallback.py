"""Detection of templates that a terminal cannot render, and the fields to show instead."""

import re
from collections.abc import Sequence
from functools import lru_cache

from flashmt.rendering.cloze import CLOZE_START_PATTERN, IMAGE_OCCLUSION_PREFIX, find_cloze_numbers
from flashmt.rendering.field_roles import FieldRole, infer_field_role
from flashmt.rendering.fields import SOUND_TAG_PATTERN, convert_html_to_text, is_empty_field
from flashmt.rendering.notetype import CardTemplate, FieldMapping, NoteType
from flashmt.rendering.rendered_card import RenderedSide, get_line_text
from flashmt.rendering.templates import TemplateError, exceeds_script_limit

_MAX_INFERRED_EXTRA_COUNT = 6
_EXTRA_RANK_BY_ROLE: dict[FieldRole | None, int] = {
    FieldRole.READING: 0,
    FieldRole.BACK: 1,
    FieldRole.LANGUAGE: 1,
    FieldRole.EXTRA: 2,
}
_HIDING_EFFECT_PATTERN = re.compile(r"<script|onclick|:hover|blur\(")
_WORD_PATTERN = re.compile(r"\w+")


def validate_template_support(template: CardTemplate, fields: dict[str, str]) -> None:
    """Raise `TemplateError` if the note uses image occlusion or `template` consists mostly of scripts."""
    if any(IMAGE_OCCLUSION_PREFIX in text for text in fields.values()):
        raise TemplateError("draws masks over a picture, which a terminal cannot")
    if exceeds_script_limit(template.front, template.back):
        raise TemplateError("needs JavaScript")


def validate_rendered_sides(
    front: RenderedSide,
    back: RenderedSide,
    template: CardTemplate,
    css: str,
    fields: dict[str, str],
    front_field_names: list[str],
) -> None:
    """Raise `TemplateError` if the rendered sides cannot be studied, as when only a script would fill them.

    `fields` maps field names to their HTML, and `front_field_names` lists those that `front` shows.
    """
    if "<script" in template.front and not _shows_any_field(
        front, fields, _find_referenced_fields(template.front)
    ):
        raise TemplateError("needs JavaScript")
    if not front:
        raise TemplateError("leaves the front blank")
    back_only_names = _find_referenced_fields(template.back).difference(front_field_names)
    has_back_content = any(not is_empty_field(fields.get(name, "")) for name in back_only_names)
    is_cloze = "cloze:" in template.back
    if "<script" in template.back and not (
        back and (is_cloze or not has_back_content or _shows_any_field(back, fields, back_only_names))
    ):
        raise TemplateError("needs JavaScript")
    if is_cloze and CLOZE_START_PATTERN.search(front.text):
        raise TemplateError("gives the answer away as text")
    # If the back adds nothing, a script or CSS effect was meant to hide part of the front.
    adds_nothing = not (has_back_content or is_cloze or back.sounds or back.images)
    may_hide_answer = (
        adds_nothing
        and len({*front_field_names} & {*fields}) > 1
        and _HIDING_EFFECT_PATTERN.search(template.front + css)
    )
    if may_hide_answer and _extract_words(back.text) <= _extract_words(front.text):
        raise TemplateError("gives the answer away as text")


def infer_field_mapping(note_type: NoteType, fields: Sequence[str], ordinal: int) -> FieldMapping:
    """Return the likeliest fields of card `ordinal`, from their names and their use in the template."""
    values = dict(zip(note_type.fields, fields, strict=False))
    nonempty_names = [name for name, value in values.items() if not is_empty_field(value)] or list(
        note_type.fields
    )
    names = [
        name for name in nonempty_names if infer_field_role(name) not in (FieldRole.ID, FieldRole.GUID)
    ] or nonempty_names
    if note_type.cloze:
        front = [name for name in names if ordinal + 1 in find_cloze_numbers(values.get(name, ""))] or names[
            :1
        ]
        remaining_names = [
            name for name in names if name not in front and not find_cloze_numbers(values.get(name, ""))
        ]
        if IMAGE_OCCLUSION_PREFIX in values.get(front[0], ""):
            front += [name for name in remaining_names if "<img" in values[name]]
        return FieldMapping(tuple(front), (), tuple(name for name in remaining_names if name not in front))
    front_field_names = _find_referenced_fields(note_type.get_template(ordinal).front)
    question_name = min(
        names, key=lambda name: (name not in front_field_names, infer_field_role(name) is not FieldRole.FRONT)
    )
    remaining_names = [name for name in names if name != question_name]
    answer_names = [name for name in remaining_names if infer_field_role(name) is FieldRole.BACK][
        :1
    ] or remaining_names[:1]
    remaining_names = sorted(
        (name for name in remaining_names if name not in answer_names),
        key=lambda name: _EXTRA_RANK_BY_ROLE.get(infer_field_role(name), 9),
    )
    text_field_names = [
        name
        for name in remaining_names
        if convert_html_to_text(SOUND_TAG_PATTERN.sub("", values.get(name, "")))
    ]
    extras = [name for name in remaining_names if name not in text_field_names[_MAX_INFERRED_EXTRA_COUNT:]]
    return FieldMapping((question_name,), tuple(answer_names), tuple(extras))


@lru_cache(maxsize=512)
def _find_referenced_fields(template: str) -> frozenset[str]:
    """Return the names of the fields that `template` refers to, including inside scripts."""
    return frozenset(
        re.findall(r"\{\{(?![#^/]|type:)(?:[^{}:]*+:)*+ *([^{}:]*+)\}\}", template.replace(" }}", "}}"))
    )


def _extract_words(text: str) -> set[str]:
    return set(_WORD_PATTERN.findall(text))


def _shows_any_field(side: RenderedSide, fields: dict[str, str], names: frozenset[str]) -> bool:
    if side.sounds or side.images or side.speech:
        return True
    side_text = " ".join(map(get_line_text, side.lines))
    for text in (convert_html_to_text(SOUND_TAG_PATTERN.sub("", fields.get(name, ""))) for name in names):
        if "[...]" in side_text or any(
            word in side_text for word in _WORD_PATTERN.findall(text) or text.split()
        ):
            return True
    return False
