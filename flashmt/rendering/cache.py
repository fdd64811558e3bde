"""A cache of rendered cards, keyed by the markup structure of their fields.

Most notes of a deck differ only in their text. Each structure is rendered once with a placeholder for
each text run; further cards substitute their own text with `str.format`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from flashmt.rendering.fields import FIELD_SEPARATOR, join_fields, split_fields
from flashmt.rendering.notetype import NoteType
from flashmt.rendering.rendered_card import RenderedCard, RenderedSide, SpeechRequest

_PLAIN_TEXT_REGEX = r"(?:{0}(?: {0})*+)?+".format(
    r"[^\x00-\x20\x7f-\xa0<&\[\]{\u2000-\u200a\u2028\u2029\u3000]++"
)
_match_plain_fields = re.compile(rf"{_PLAIN_TEXT_REGEX}(?:\x1f{_PLAIN_TEXT_REGEX})*+").fullmatch
# The markup allowed between text runs. A media file name counts as a text run.
_SIMPLE_MARKUP_PATTERN = re.compile(
    r'(\x1f| ?\[sound:|\] ?| ?<img src="(?=[\w .-]+" ?/?>)|" ?/?> ?| ?</?(?:b|i|u|br|div|ruby|rt) ?/?> ?)'
)
# Field text affects the layout inside a tag, a style sheet, a table, a subscript or a superscript.
_UNCACHEABLE_TEMPLATE_PATTERN = re.compile(
    r"<[^<>]*\{\{(?![#^/])|<(?:%|style|table|su[bp]\b)|(?:tags|deck) *\}\}", re.I
)
_PLACEHOLDER_FORMAT = "ꙮ{}ꙮ"  # A letter that occurs in no template.
_MAX_CACHE_ENTRY_COUNT = 500

type CardRenderer = Callable[[NoteType, Sequence[str], int], RenderedCard]


def render_from_cache(
    note_type: NoteType, fields: Sequence[str], ordinal: int, render: CardRenderer
) -> RenderedCard | None:
    """Return what `render` would return for card `ordinal` of a note, or None if it cannot be cached."""
    text = join_fields(fields)
    text_runs = fields
    separators = None
    if not _match_plain_fields(text):
        tokens = _SIMPLE_MARKUP_PATTERN.split(text)
        text_runs = tokens[::2]
        separators = tuple(tokens[1::2])
        if not _match_plain_fields(join_fields(text_runs)):
            return None
    cache = note_type.render_cache
    cache_key = (ordinal, separators, *map(bool, text_runs))
    if cache_key not in cache and len(cache) < _MAX_CACHE_ENTRY_COUNT:
        cache[cache_key] = _build_cache_entry(
            note_type, ordinal, text_runs, separators or FIELD_SEPARATOR * (len(text_runs) - 1), render
        )
    if (entry := cache.get(cache_key)) is None:
        return None
    return RenderedCard(
        _LazyRenderedSide(entry.front, text_runs),
        _LazyRenderedSide(entry.back, text_runs),
        entry.answer.format(*text_runs),
        entry.typed_answer and entry.typed_answer.format(*text_runs),
        entry.ignores_diacritics,
        entry.is_cloze,
        entry.fallback_reason,
        entry.extras,
        entry.is_reversed,
    )


def _build_cache_entry(
    note_type: NoteType,
    ordinal: int,
    text_runs: Sequence[str],
    separators: Sequence[str],
    render: CardRenderer,
) -> RenderedCard | None:
    """Render a card whose texts are format strings, or return None if the text could affect the layout."""
    template = note_type.get_template(ordinal)
    if not template.sides and _UNCACHEABLE_TEMPLATE_PATTERN.search(template.front + template.back):
        return None
    format_fields = {_PLACEHOLDER_FORMAT.format(index): f"{{{index}}}" for index in range(len(text_runs))}
    tokens = (
        (text_run and placeholder) + separator
        for text_run, placeholder, separator in zip(text_runs, format_fields, [*separators, ""], strict=False)
    )
    rendered = render(note_type, split_fields("".join(tokens)), ordinal)

    def build_format_string(text: str) -> str:
        text = text.replace("{", "{{").replace("}", "}}")
        return re.sub(
            _PLACEHOLDER_FORMAT.format(r"\d+"), lambda match: format_fields.get(match[0], match[0]), text
        )

    front, back = (_map_side_text(side, build_format_string) for side in (rendered.front, rendered.back))
    typed_answer = rendered.typed_answer and build_format_string(rendered.typed_answer)
    return replace(
        rendered,
        front=front,
        back=back,
        answer=build_format_string(rendered.answer),
        typed_answer=typed_answer,
    )


def _map_side_text(side: RenderedSide, transform: Callable[[str], str]) -> RenderedSide:
    return RenderedSide(
        [[(transform(text), style) for text, style in line] for line in side.lines],
        tuple(map(transform, side.sounds)),
        tuple(map(transform, side.images)),
        tuple(SpeechRequest(transform(text), language) for text, language in side.speech),
    )


class _LazyRenderedSide(RenderedSide):
    """A side that formats only `text` at once, since card lists and scripts read nothing else."""

    def __init__(self, cached_side: RenderedSide, text_runs: Sequence[str]) -> None:
        self._cached_side = cached_side
        self._placeholder_values = text_runs
        self.text = cached_side.text.format(*text_runs)

    @cached_property
    def _formatted_side(self) -> RenderedSide:
        return _map_side_text(self._cached_side, lambda text: text.format(*self._placeholder_values))

    lines = property(lambda self: self._formatted_side.lines)
    sounds = property(lambda self: self._cached_side.sounds and self._formatted_side.sounds)
    images = property(lambda self: self._cached_side.images and self._formatted_side.images)
    speech = property(lambda self: self._cached_side.speech and self._formatted_side.speech)
