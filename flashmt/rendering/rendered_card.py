"""The rendered sides of a card, as styled terminal text with media references."""

import colorsys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

lazy from rich.style import Style
lazy from rich.text import Text
lazy from textual.color import Color, ColorParseError

CLOZE_COLOR = "#2a8fe2"


class TextStyle(NamedTuple):
    """The style of a span of text."""

    bold: bool = False
    italic: bool = False
    underline: bool = False
    strike: bool = False
    dim: bool = False
    reverse: bool = False
    color: str = ""
    """A CSS colour, or empty for the default."""
    role: Literal["text", "hint", "hint label"] = "text"


PLAIN_STYLE = TextStyle()
DIM_STYLE = TextStyle(dim=True)

type StyledLine = list[tuple[str, TextStyle]]


class SpeechRequest(NamedTuple):
    """Text that a template asks to have spoken, in a language such as `ja_JP`."""

    text: str
    language: str


class ExtraKind(Enum):
    """The part of a dictionary entry that a field holds, beside the word and its meaning."""

    ARTICLE = auto()
    READING = auto()
    GRAMMAR = auto()
    FORM = auto()
    """An inflected form, such as the plural."""
    DEFINITION = auto()
    EXAMPLE = auto()
    EXAMPLE_READING = auto()
    TRANSLATION = auto()
    NOTE = auto()
    UNNAMED = auto()
    """A column without a header, whose text decides its part."""
    OTHER = auto()


class RenderedExtra(NamedTuple):
    """A field that is shown below a card's answer."""

    name: str
    kind: ExtraKind
    line_count: int


@dataclass
class RenderedSide:
    """One side of a card: its lines and the media that it refers to."""

    lines: list[StyledLine]
    sounds: tuple[str, ...] = ()
    """File names in the media directory, as are `images`."""
    images: tuple[str, ...] = ()
    speech: tuple[SpeechRequest, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.lines or self.sounds or self.images or self.speech)

    @cached_property
    def text(self) -> str:
        """The plain text with hints closed. A side with only media gets a placeholder such as `[audio]`."""
        return "\n".join([get_line_text(line) for line in self._iter_visible_lines(show_hints=False)])

    @property
    def has_hints(self) -> bool:
        return any(style.role == "hint" for line in self.lines for _, style in line)

    def to_rich_text(self, show_hints: bool = False) -> Text:
        """Return the side as Rich text, with hints expanded if `show_hints`."""
        rich_text = Text()
        for line_index, line in enumerate(self._iter_visible_lines(show_hints)):
            if line_index:
                rich_text.append("\n")
            for text, style in line:
                rich_text.append(text, None if style == PLAIN_STYLE else _build_rich_style(style))
        return rich_text

    def _iter_visible_lines(self, show_hints: bool) -> Iterator[StyledLine]:
        hidden_role = "hint label" if show_hints else "hint"
        for line in self.lines:
            spans = [span for span in line if span[1].role != hidden_role]
            if spans or not line:
                yield spans
        # The file name is not shown, because it may reveal the answer.
        if not self.lines and (self.sounds or self.speech):
            yield [("[audio]", DIM_STYLE)]
        if not self.lines and self.images:
            yield [("[image]", DIM_STYLE)]


@dataclass(slots=True)
class RenderedCard:
    """Both sides of a card, and its expected answer."""

    front: RenderedSide
    back: RenderedSide
    """The answer alone, without the question. For a cloze, the filled text."""
    answer: str
    """The answer as plain text, without extra fields."""
    typed_answer: str | None = None
    """The text to type, if the template has a `type:` field."""
    ignores_diacritics: bool = False
    """Whether the template accepts a typed answer without its combining marks."""
    is_cloze: bool = False
    """Whether the back is the front with its deletions revealed, and so replaces it."""
    fallback_reason: str | None = None
    """The reason why fields are shown instead of the template, if they are."""
    extras: tuple[RenderedExtra, ...] | None = None
    """The fields that make up the last lines of `back`, or None if the card shows an Anki template."""
    is_reversed: bool = False
    """Whether this is the reverse card of a word list's row."""


def get_line_text(line: StyledLine) -> str:
    """Return the plain text of `line`."""
    return "".join([text for text, _ in line])


@lru_cache(maxsize=256)
def _build_rich_style(style: TextStyle) -> Style:
    color, is_gray = _adjust_color_for_contrast(style.color) if style.color else (None, False)
    return Style(
        color=color,
        bold=style.bold or None,
        italic=style.italic or None,
        underline=style.underline or None,
        strike=style.strike or None,
        dim=style.dim or is_gray or None,
        reverse=style.reverse or None,
    )


def _adjust_color_for_contrast(css_color: str) -> tuple[str | None, bool]:
    """Return a colour legible on light and dark backgrounds, or None, and whether to dim the text instead."""
    try:
        red, green, blue = Color.parse(css_color).clamped.normalized
    except ColorParseError, ValueError:
        return None, False
    hue, lightness, saturation = colorsys.rgb_to_hls(red, green, blue)
    if max(red, green, blue) - min(red, green, blue) < 0.2:
        return None, 0.35 < lightness < 0.75
    # Yellows and greens look far lighter than blues of the same lightness.
    lightness = 0.38 if 0.1 < hue < 0.53 else 0.6
    return Color.from_hsl(hue, min(saturation, 0.8), lightness).hex, False
