"""The dialog for selecting the fields that each side of a card displays."""

from typing import override

from textual.app import ComposeResult

from flashmt.study.cards import Card
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.widgets.form import create_form_row, create_hint_label
from flashmt.tui.widgets.option_selector import OptionSelector

_MIN_EXTRA_FIELD_ROWS = 3


class FieldMappingDialog(BaseDialog):
    """Edits the field mapping of the template of `card`."""

    def __init__(self, card: Card) -> None:
        super().__init__("Choose the fields")
        self._card_id = card.id
        self._field_mapping = mapping = self.collection.notes.get_field_mapping(card.id)
        fields = self.collection.notes.get(card.note_id).fields
        labels = {field.name: f"{field.name}: {field.plain_text}" for field in fields}
        optional_labels = {"": "nothing"} | labels
        extra_names = [*mapping.back[1:], *mapping.extras]
        extra_names += [""] * max(_MIN_EXTRA_FIELD_ROWS - len(extra_names), 1)
        self._front_selector = OptionSelector(labels, mapping.front[0])
        self._back_selector = (
            OptionSelector(labels, mapping.back[0]) if mapping.back else OptionSelector(optional_labels, "")
        )
        self._extra_selectors = [OptionSelector(optional_labels, name) for name in extra_names]

    @override
    def compose_body(self) -> ComposeResult:
        yield create_form_row("Front", self._front_selector)
        yield create_form_row("Answer", self._back_selector)
        for index, selector in enumerate(self._extra_selectors):
            yield create_form_row("" if index else "Under it", selector)
        yield create_hint_label("← → change a line, on every such card and for every learner.")

    @override
    def apply_form(self) -> None:
        mapping = self._field_mapping
        is_front_changed = self._front_selector.value != mapping.front[0]
        front_names = [self._front_selector.value] if is_front_changed else mapping.front
        back_selectors = (self._back_selector, *self._extra_selectors)
        back_names = [selector.value for selector in back_selectors if selector.value]
        if is_front_changed or back_names != [*mapping.back, *mapping.extras]:
            self.collection.notes.set_field_mapping(self._card_id, front_names, [*dict.fromkeys(back_names)])
