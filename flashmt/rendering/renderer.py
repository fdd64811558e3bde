"""Rendering of a note's cards."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from flashmt.rendering.cache import render_from_cache
from flashmt.rendering.cloze import build_cloze_answer, render_cloze
from flashmt.rendering.extras import build_extra_caption, infer_extra_kind
from flashmt.rendering.fallback import infer_field_mapping, validate_rendered_sides, validate_template_support
from flashmt.rendering.fields import SOUND_TAG_PATTERN, convert_html_to_text, is_plain_text_field
from flashmt.rendering.notetype import REVERSE_ORDINAL, FieldMapping, NoteType
from flashmt.rendering.rendered_card import (
    DIM_STYLE,
    PLAIN_STYLE,
    RenderedCard,
    RenderedExtra,
    RenderedSide,
    StyledLine,
    TextStyle,
    get_line_text,
)
from flashmt.rendering.templates import TemplateError, TemplateExpander, parse_template
from flashmt.text import escape_control_characters
lazy from flashmt.rendering.html_layout import render_html

_ANKI_TAG_PATTERN = re.compile(r"\[(?:sound:|anki:tts|/latex\]|/\$\$?\])")
_FURIGANA_PATTERN = re.compile(r"(?<=[\u3005\u3400-\u9fff])(\[[^\[\]]+\])")
_UNLABELLED_FIELD_NAME_PATTERN = re.compile(r"Column \d+|Extra|Back Extra")
_HIDING_STYLE_PATTERN = re.compile(r"none|hidden|collapse|opacity|transparent|rgba|size: *0", re.I)
_CAPTION_STYLE = DIM_STYLE._replace(italic=True)


def render_card(
    note_type: NoteType, fields: Sequence[str], ordinal: int, *, tags: Sequence[str] = (), deck: str = ""
) -> RenderedCard:
    """Render one card of a note, through the render cache where possible.

    Args:
        note_type: The note's type.
        fields: The note's HTML fields, in the order of `note_type.fields`.
        ordinal: The index of the card's template, or its cloze number less one.
        tags: The value of `{{Tags}}`.
        deck: The value of `{{Deck}}`.
    """
    return render_from_cache(note_type, fields, ordinal, render_uncached) or render_uncached(
        note_type, fields, ordinal, tags, deck
    )


def render_uncached(
    note_type: NoteType, fields: Sequence[str], ordinal: int, tags: Sequence[str] = (), deck: str = ""
) -> RenderedCard:
    """Render a card like `render_card`, without the cache. An unsupported template falls back to fields."""
    template = note_type.get_template(ordinal)
    values = dict.fromkeys(note_type.fields, "") | dict(zip(note_type.fields, fields, strict=False))
    cloze_number = ordinal + 1 if note_type.cloze else None
    if template.sides:
        card = _render_field_mapping(template.sides, values, cloze_number)
        card.is_reversed = note_type.is_table and ordinal == REVERSE_ORDINAL
        return card
    try:
        return _render_template(note_type, ordinal, values, tags, deck)
    except TemplateError as error:
        card = _render_field_mapping(infer_field_mapping(note_type, fields, ordinal), values, cloze_number)
        return replace(card, fallback_reason=escape_control_characters(f"its template {error}"))


def add_field_labels(card: RenderedCard) -> RenderedCard:
    """Return `card` with "name: " before each extra field, as files exported by version 0.2 have it."""
    lines = list(card.back.lines)
    start = len(lines)
    for name, _, line_count in reversed(card.extras or ()):
        start -= line_count
        if line_count and not _UNLABELLED_FIELD_NAME_PATTERN.fullmatch(name):
            lines[start] = [(f"{name}: ", PLAIN_STYLE), *lines[start][bool(build_extra_caption(name)) :]]
    return replace(card, back=RenderedSide(lines, card.back.sounds, card.back.images, card.back.speech))


def _render_field_mapping(
    sides: FieldMapping, values: dict[str, str], cloze_number: int | None
) -> RenderedCard:
    front = [values.get(name, "") for name in sides.front]
    back = [values.get(name, "") for name in sides.back]
    if cloze_number is not None:
        cloze_answer = build_cloze_answer(front, cloze_number)
        back = [render_cloze(text, cloze_number, is_hidden=False) for text in front] + back
        front = [render_cloze(text, cloze_number, is_hidden=True) for text in front]
    back_side = _concatenate_sides([_render_field(text) for text in back])
    answer = back_side.text if cloze_number is None else _extract_answer_text(cloze_answer)
    extras = {name: _render_extra_field(name, values[name]) for name in sides.extras if values.get(name)}
    return RenderedCard(
        _concatenate_sides([_render_field(text) for text in front]),
        _concatenate_sides([back_side, *extras.values()]),
        answer,
        is_cloze=bool(cloze_number),
        extras=tuple(
            [RenderedExtra(name, infer_extra_kind(name), len(side.lines)) for name, side in extras.items()]
        ),
    )


def _render_field(field: str, style: TextStyle = PLAIN_STYLE) -> RenderedSide:
    if is_plain_text_field(field) and not _ANKI_TAG_PATTERN.search(field):
        text = escape_control_characters(convert_html_to_text(field))
        return RenderedSide([_build_styled_line(line, style) for line in text.split("\n")] if text else [])
    return render_html(field, base_style=style)[0]


def _build_styled_line(line: str, style: TextStyle) -> StyledLine:
    """Return `line` with unchanged text, and readings such as that in `猫[ねこ]` dimmed."""
    if "[" not in line:
        return [(line, style)]
    return [
        (text, DIM_STYLE if index % 2 else style) for index, text in enumerate(_FURIGANA_PATTERN.split(line))
    ]


def _render_extra_field(name: str, field: str) -> RenderedSide:
    side = _render_field(field, DIM_STYLE)
    if not (side.lines and (caption := build_extra_caption(name))):
        return side
    return replace(side, lines=[[(f"{caption} ", _CAPTION_STYLE), *side.lines[0]], *side.lines[1:]])


def _concatenate_sides(sides: list[RenderedSide]) -> RenderedSide:
    if len(sides) == 1:
        return sides[0]
    return RenderedSide(
        [line for side in sides for line in side.lines],
        tuple(sound for side in sides for sound in side.sounds),
        tuple(image for side in sides for image in side.images),
        tuple(speech for side in sides for speech in side.speech),
    )


def _extract_answer_text(field: str) -> str:
    return escape_control_characters(convert_html_to_text(SOUND_TAG_PATTERN.sub("", field)))


def _render_template(
    note_type: NoteType, ordinal: int, fields: dict[str, str], tags: Sequence[str], deck: str
) -> RenderedCard:
    template = note_type.get_template(ordinal)
    cloze_number = ordinal + 1
    special_fields = {"Tags": " ".join(tags), "Type": note_type.name, "Card": template.name}
    special_fields |= {"Deck": deck, "Subdeck": deck.rpartition("::")[2], "CardFlag": "", "CardID": ""}
    values = {name: html.escape(text) for name, text in special_fields.items()}
    values |= {"FrontSide": "", f"c{cloze_number}": "1"} | fields
    validate_template_support(template, fields)

    front_expander = TemplateExpander(values, cloze_number, is_front=True)
    back_expander = TemplateExpander(values, cloze_number, is_front=False)
    front_html = front_expander.expand_nodes(parse_template(template.front))
    back_nodes = parse_template(template.back)
    front, _ = render_html(front_html, note_type.css, ordinal)
    back, divider_index = render_html(back_expander.expand_nodes(back_nodes), note_type.css, ordinal)
    has_front_side = "FrontSide" in template.back
    is_front_restyled = False
    if has_front_side and _HIDING_STYLE_PATTERN.search(note_type.css + front_html + template.back):
        # A style sheet may show or hide other parts of the front when the back includes it.
        expander = TemplateExpander(values | {"FrontSide": front_html}, cloze_number, is_front=False)
        full_back, full_divider_index = render_html(expander.expand_nodes(back_nodes), note_type.css, ordinal)
        if is_front_restyled := not _has_same_content(full_back, front, back):
            # Anki does not replay the audio of `{{FrontSide}}`.
            back = replace(full_back, sounds=back.sounds, speech=back.speech)
            divider_index = full_divider_index
    typed_answer = _extract_answer_text(front_expander.typed_answer or "") or None
    if is_front_restyled or not note_type.cloze:
        back = _remove_repeated_front(
            back, divider_index, front, may_repeat_front=is_front_restyled or not has_front_side
        )
    if note_type.cloze:
        answer = _extract_answer_text(build_cloze_answer(fields.values(), cloze_number))
    else:
        front_names = front_expander.used_field_names
        back_only_names = [name for name in back_expander.used_field_names if name not in front_names]
        answers = (_extract_answer_text(fields.get(name, "")) for name in back_only_names)
        if is_front_restyled:
            texts = (_extract_answer_text(fields.get(name, "")) for name in front_names)
            answers = (text for text in (*answers, *texts) if text in back.text and text not in front.text)
        answer = next(filter(None, answers), back.text)
    if typed_answer and back_expander.typed_answer is None and typed_answer not in back.text:
        back = _concatenate_sides([_render_field(front_expander.typed_answer or ""), back])

    validate_rendered_sides(front, back, template, note_type.css, fields, front_expander.used_field_names)
    return RenderedCard(
        front, back, typed_answer or answer, typed_answer, front_expander.ignores_diacritics, note_type.cloze
    )


def _has_same_content(whole: RenderedSide, *parts: RenderedSide) -> bool:
    """Return whether `whole` has the images and the characters of `parts`, ignoring order and whitespace."""
    whole_characters = Counter("".join(whole.text.split()))
    part_characters = Counter("".join(word for part in parts for word in part.text.split()))
    part_images = {image for part in parts for image in part.images}
    return whole_characters == part_characters and set(whole.images) == part_images


def _remove_repeated_front(
    back: RenderedSide, divider_index: int | None, front: RenderedSide, *, may_repeat_front: bool
) -> RenderedSide:
    """Remove from `back` the lines and images that repeat `front`.

    Other lines above the divider, such as a reading, are kept.
    """
    front_lines = {get_line_text(line) for line in front.lines} | {""}
    lines: list[StyledLine] = back.lines
    if divider_index is not None:
        lines = [line for line in lines[:divider_index] if get_line_text(line) not in front_lines] + lines[
            divider_index:
        ]
    elif may_repeat_front:
        lines = [line for line in lines if not line or get_line_text(line) not in front_lines]
    start = next((index for index, line in enumerate(lines) if line), len(lines))
    images = tuple(image for image in back.images if image not in front.images)
    trimmed = replace(back, lines=lines[start:], images=images)
    return trimmed or back
