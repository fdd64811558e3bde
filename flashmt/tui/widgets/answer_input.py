"""The input for typed answers."""

from collections import Counter
from functools import cache
from typing import ClassVar, override

from textual.binding import Binding, BindingType
from textual.events import Click, Event, Key, MouseEvent, Paste
from textual.geometry import Region
from textual.strip import Strip

from flashmt.study.browser import build_search_term
from flashmt.tui.accents import cycle_accent
from flashmt.tui.widgets.grade_bar import GradeBar
from flashmt.tui.widgets.text_input import TextInput

_MAX_SAMPLED_CARDS = 300


class AnswerInput(TextInput):
    """A text input in which Tab cycles the accent of the previous letter.

    It lies over `grade_bar`. While it is not editable it keeps the focus, draws that bar and passes keys on,
    because a change of focus and layout would take several times as long as the rest of an answer.
    """

    BINDINGS: ClassVar[list[BindingType]] = [Binding("tab", "cycle_accent", "Accent: a → á → à")]

    def __init__(self, grade_bar: GradeBar) -> None:
        super().__init__(placeholder="Type the answer", select_on_focus=False)
        self.cursor_blink = False
        self.is_editable = False
        self._grade_bar = grade_bar
        self._deck_name = ""
        self._get_letter_counts = cache(self._count_letters)

    @property
    @override
    def content_width(self) -> int:
        """At least the visible width, because each change of this value lays out the whole screen."""
        return max(super().content_width, self.size.width)

    def set_editable(self, is_editable: bool) -> None:
        """Switch between the input and the grade bar. The widget is hidden until it is first editable."""
        if is_editable:
            self.display = True
            self.screen.set_focus(self, scroll_visible=False)
        if is_editable != self.is_editable:
            self.is_editable = is_editable
            self.refresh()
            self.refresh_bindings()

    @override
    def render_lines(self, crop: Region) -> list[Strip]:
        return super().render_lines(crop) if self.is_editable else self._grade_bar.render_lines(crop)

    @override
    def check_consume_key(self, key: str, character: str | None) -> bool:
        return self.is_editable and super().check_consume_key(key, character)

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.is_editable

    @override
    async def on_event(self, event: Event) -> None:
        if self.is_editable or not isinstance(event, Key | Paste | MouseEvent):
            await super().on_event(event)
        elif isinstance(event, Key):
            self._grade_bar.post_message(event)  # It bubbles to the screen.
        elif isinstance(event, Click):
            self._grade_bar.on_click(event)

    def reset_for_deck(self, deck_name: str) -> None:
        """Clear the input, and order accents by their frequency in `deck_name`."""
        self._deck_name = deck_name
        self.clear()

    def _count_letters(self, deck_name: str) -> Counter[str]:
        learner = self.app.learner
        card_ids = learner.find(build_search_term("deck", deck_name))[:_MAX_SAMPLED_CARDS]
        return Counter("".join(card.front + card.back for card in learner.cards(card_ids)).lower())

    def action_cycle_accent(self) -> None:
        """Replace the letter before the cursor with its next accented form."""
        if end_index := self.cursor_position:
            letter = cycle_accent(self.value[end_index - 1], self._get_letter_counts(self._deck_name))
            self.replace(letter, end_index - 1, end_index)
