"""A card's centred text. It uses Textual's line API, so changing the card requires no screen layout."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import ClassVar, override

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from flashmt.language.detection import DeckLanguages
from flashmt.rendering.entry_layout import EntryLayout, lay_out_entry
from flashmt.rendering.rendered_card import RenderedCard, RenderedSide, StyledLine
from flashmt.tui.base import ErrorBoundary

_MAX_TEXT_WIDTH = 76
_SEPARATOR_WIDTH = 24
_MAX_EMPHASIZED_LENGTH = 40
_MIN_HEIGHT_FOR_SPACING = 10
_BLOCK_MARKERS = ("• ", " │ ", "\n2. ")
_BLANK_STRIP = Strip([])
_NO_LANGUAGES = DeckLanguages()


class CardView(ErrorBoundary, ScrollView, can_focus=False):
    """Displays a question and, under a separator, its answer."""

    COMPONENT_CLASSES: ClassVar = {"card--separator", "card--answer"}

    def __init__(self, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._question: Sequence[Text] = ()
        self._answer: Sequence[Text] = ()
        self._prompt: Text | None = None
        self._is_left_aligned = False
        self._lines: list[Strip] = []
        self.line_count = 0
        """The number of wrapped lines, excluding the top padding."""

    def show_card(
        self,
        card: RenderedCard,
        languages: DeckLanguages = _NO_LANGUAGES,
        *,
        is_revealed: bool = True,
        show_hints: bool = False,
        comparison_lines: Sequence[Text] = (),
        answer_diff: Sequence[tuple[str, bool]] = (),
    ) -> None:
        """Display the front of `card` and, if `is_revealed`, `comparison_lines` and the back.

        A card that shows fields is laid out as a dictionary entry in `languages`. `answer_diff` is the
        answer in segments, each with whether it was typed. The others are underlined.
        """

        def build_text(side: RenderedSide, lines: list[StyledLine]) -> Text:
            text = RenderedSide(lines, side.sounds, side.images, side.speech).to_rich_text(show_hints)
            if lines and side.images:
                text.append("\n[image]", "dim")
            return text

        layout = lay_out_entry(card, languages) or EntryLayout(
            card.front.lines, card.front.lines, [], card.back.lines, []
        )
        front = build_text(card.front, layout.revealed_question if is_revealed else layout.question)
        if not card.is_cloze and len(card.front.text) <= _MAX_EMPHASIZED_LENGTH:
            front.stylize_before("bold")
        if not is_revealed:
            self.show_text([front])
            return
        back = build_text(card.back, layout.answer + layout.answer_details)
        _underline_differences(back, answer_diff)
        if card.is_cloze:
            self.show_text([back], comparison_lines, prompt=front)
            return
        answer_start = back.plain.partition("\n")[0].find(card.answer.partition("\n")[0])
        is_answer_first = back.plain.startswith(card.answer) or (
            card.extras is not None and answer_start >= 0
        )
        if 0 < len(card.answer) <= _MAX_EMPHASIZED_LENGTH and is_answer_first:
            answer_style = self.get_component_rich_style("card--answer", partial=True)
            back.stylize_before(answer_style, 0, answer_start + len(card.answer))
        details = [RenderedSide(layout.question_details).to_rich_text(show_hints)]
        self.show_text([front, *filter(None, details)], [*comparison_lines, back], prompt=front)

    def show_text(
        self,
        question: Sequence[Text],
        answer: Sequence[Text] = (),
        *,
        prompt: Text | None = None,
        is_left_aligned: bool = False,
    ) -> None:
        """Display the text blocks of `question` and `answer`, starting where `prompt` alone would start."""
        self._is_left_aligned = is_left_aligned
        self._question = question
        self._answer = answer
        self._prompt = prompt
        self._layout_lines()

    def on_resize(self) -> None:
        """Wrap the text to the new width."""
        self._layout_lines()

    def _layout_lines(self) -> None:
        width, height = self.size
        if not width:
            return
        spacing = [_BLANK_STRIP] if height >= _MIN_HEIGHT_FOR_SPACING else []
        question_lines = [*self._wrap_and_center(text) for text in self._question]
        answer_lines = [*(spacing + self._wrap_and_center(text)) for text in self._answer]
        if answer_lines:
            separator_style = self.get_component_rich_style("card--separator")
            separator = Text("─" * min(_SEPARATOR_WIDTH, width), separator_style)
            answer_lines = [*spacing, *self._wrap_and_center(separator), *answer_lines]
        self.line_count = len(question_lines) + len(answer_lines)
        # The question does not move when the answer is revealed, unless the answer would overflow.
        prompt_height = len(self._wrap_and_center(self._prompt) if self._prompt else question_lines)
        top_padding = max(min((height - prompt_height) // 3, height - self.line_count), 0)
        previous_lines = self._lines
        self._lines = [*[_BLANK_STRIP] * top_padding, *question_lines, *answer_lines]
        self.virtual_size = Size(0, max(len(self._lines), height))
        scroll_y = min(len(self._lines) - height, len(question_lines) - height // 3) if answer_lines else 0
        self.scroll_to(y=max(scroll_y, 0), animate=False, force=True)
        line_pairs = zip_longest(previous_lines, self._lines, fillvalue=_BLANK_STRIP)
        for y, (previous_line, line) in enumerate(line_pairs):
            if previous_line != line and 0 <= y - self.scroll_offset.y < height:
                self.refresh_line(y)

    def _wrap_and_center(self, text: Text) -> list[Strip]:
        """Wrap `text` and centre each line. A list or table is centred as one left-aligned block."""
        console = self.app.console
        width = self.size.width
        text_width = max(min(width - 4, _MAX_TEXT_WIDTH), 2)
        strips = []
        for paragraph in text.split("\n", allow_blank=True):
            is_one_line = paragraph.cell_len <= text_width and "\t" not in paragraph.plain
            for line in [paragraph] if is_one_line else paragraph.wrap(console, text_width):
                line.rstrip()
                visual_line = self.app.bidi.reorder_line(line, paragraph.plain)
                segments = visual_line.render(console)
                strips.append(Strip(Segment.apply_style(segments, console.get_style(visual_line.style))))
        is_block = self._is_left_aligned or any(marker in text.plain for marker in _BLOCK_MARKERS)
        block_width = max(strip.cell_length for strip in strips)
        margins = ((width - (block_width if is_block else strip.cell_length)) // 2 for strip in strips)
        return [Strip([Segment(" " * margin), *strip]) for margin, strip in zip(margins, strips, strict=True)]

    @override
    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        line = self._lines[index] if index < len(self._lines) else _BLANK_STRIP
        return line.adjust_cell_length(self.size.width).apply_style(self.rich_style)


def _underline_differences(text: Text, segments: Sequence[tuple[str, bool]]) -> None:
    """Underline the unmatched `segments` where `text` first contains all of them in sequence."""
    start = text.plain.find("".join(segment for segment, _ in segments))
    if start >= 0:
        for segment, is_match in segments:
            if not is_match:
                text.stylize("underline", start, start + len(segment))
            start += len(segment)
