"""The dialog for adding notes."""

import re
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Label

from flashmt.errors import FlashmtError
from flashmt.language.tags import get_base_language, get_language_name
from flashmt.rendering.fields import convert_html_to_text, convert_text_to_html
from flashmt.study.note_types import NoteTypeInfo
from flashmt.study.notes import Note
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.widgets.extra_fields import ExtraFields
from flashmt.tui.widgets.form import create_form_row, create_hint_label, create_text_input
from flashmt.tui.widgets.option_selector import OptionSelector
from flashmt.tui.workers import WorkerQueue
lazy from flashmt.dictionary.cards import WORD_NOTE_TYPE
lazy from flashmt.dictionary.library import MissingDictionaryError
lazy from flashmt.tui.dialogs.dictionaries import offer_dictionary

if TYPE_CHECKING:
    from flashmt.study.dictionaries import NoteDraft

_DEFAULT_DECK_NAME = "My words"
_MAX_DISPLAYED_DUPLICATES = 2


class _FrontSearch(NamedTuple):
    """What the collection and the dictionary have for the text of the Front input."""

    front: str = ""
    duplicates: tuple[Note, ...] = ()
    draft: NoteDraft | None = None
    missing_language: str | None = None
    """The deck's language, if it has no dictionary."""


class AddNoteDialog(BaseDialog):
    """A form that fills itself in from the dictionary, warns of duplicates, and stays open after each note.

    The note type follows the deck until the user selects one. The Front and Back inputs stand for its
    question and answer fields.

    Args:
        draft: A note from the dictionary to start with.
    """

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+l", "offer_dictionary", show=False)]

    def __init__(self, draft: NoteDraft | None = None) -> None:
        super().__init__("Add a card", "Add", close_label="Done")
        deck_names = self.collection.decks.names()
        self._deck_input = create_text_input(self._choose_deck(deck_names, draft), suggestions=deck_names)
        self._note_type = self.collection.note_types.get_default(self._deck_input.value)
        self._is_type_selected = False
        self._type_selector = OptionSelector(
            {note_type.name: note_type.name for note_type in self.collection.note_types.list_all()},
            self._note_type.name,
        )
        self._word_type_label = Label(id="word-type")
        self._extra_fields = ExtraFields()
        self._front_input = create_text_input()
        self._back_input = create_text_input()
        self._reading_input = create_text_input()
        self._example_input = create_text_input()
        self._tags_input = create_text_input(placeholder="optional, with spaces between")
        self._front_row = create_form_row("Front", self._front_input)
        self._back_row = create_form_row("Back", self._back_input)
        self._draft_rows = [
            create_form_row("Reading", self._reading_input),
            create_form_row("Example", self._example_input),
        ]
        self._status_label = create_hint_label()
        self._search = _FrontSearch()
        self._draft = draft
        """The note that the inputs were filled in from."""
        self._uses_word_type = False
        """Whether the draft is added in the dictionary's note type, instead of `_note_type`."""
        self._typed_front = ""
        """The text that the draft's front replaced."""

    def _choose_deck(self, deck_names: list[str], draft: NoteDraft | None) -> str:
        """Return the current deck or else the first, among those in the language of any `draft`."""
        if draft:
            language = get_base_language(draft.language)
            get_languages = self.collection.decks.get_languages
            deck_names = [
                name
                for name in deck_names
                if get_base_language(get_languages(name).language or "") == language
            ] or [get_language_name(language)]
        if self.app.current_deck in deck_names:
            return str(self.app.current_deck)
        return next(iter(deck_names), _DEFAULT_DECK_NAME)

    @override
    def compose_body(self) -> ComposeResult:
        type_row = create_form_row("Type", self._type_selector, self._word_type_label)
        type_row.id = "type-row"
        yield type_row
        yield create_form_row("Deck", self._deck_input)
        yield self._front_row
        yield self._back_row
        yield self._extra_fields
        yield from self._draft_rows
        yield create_form_row("Tags", self._tags_input)
        yield self._status_label

    def on_mount(self) -> None:
        """Focus the Front input, or the Back input of an initial draft."""
        self._set_draft(self._draft)
        (self._back_input if self._draft else self._front_input).focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        """Search for the front in the background, and discard a draft that the user has replaced."""
        self.clear_error()
        if self._draft and self._is_draft_replaced(self._draft):
            self._discard_draft(self._draft)
        if event.input is self._deck_input and not (self._is_type_selected or self._extra_fields.values):
            self._set_note_type(self.collection.note_types.get_default(event.value))
        if event.input in (self._deck_input, self._front_input):
            self._start_search()

    def on_option_selector_changed(self) -> None:
        """Show the fields of the selected note type."""
        self.clear_error()
        self._is_type_selected = True
        self._set_note_type(self.collection.note_types.get(self._type_selector.value))

    def _set_note_type(self, note_type: NoteTypeInfo) -> None:
        if note_type.id != self._note_type.id:
            self._note_type = note_type
            self._type_selector.value = note_type.name
            self._type_selector.refresh()
            self._update_rows()

    def _update_rows(self) -> None:
        """Show the inputs of the note type that the note will have."""
        note_type, uses_word_type = self._note_type, self._uses_word_type
        self._type_selector.display = not uses_word_type
        self._word_type_label.update(WORD_NOTE_TYPE.name if uses_word_type else "")
        self._word_type_label.display = uses_word_type
        names = ("Front", "Back") if uses_word_type else (note_type.front_field, note_type.back_field)
        for row, name in zip((self._front_row, self._back_row), names, strict=True):
            row.display = name is not None
            row.query_one(Label).update(self.app.bidi.render_label(name or ""))
        self._front_input.placeholder, self._back_input.placeholder = _get_placeholders(note_type)
        self._extra_fields.show_fields([] if uses_word_type else note_type.extra_fields)
        for row in self._draft_rows:
            row.display = uses_word_type

    def on_descendant_focus(self) -> None:
        """Fill in the note once the focus has left the Front input."""
        self._apply_search()

    def action_offer_dictionary(self) -> None:
        """Offer a dictionary for the deck's language."""
        offer_dictionary(self.app, self._search.missing_language, self._start_search)

    def _start_search(self) -> None:
        if front := self._front_input.value:
            search = partial(self._search_front, front, self._deck_input.value.strip())
            self.load_in_background(search, self._show_search, WorkerQueue.SEARCH)

    def _search_front(self, front: str, deck_name: str) -> _FrontSearch:
        """Find the duplicates and the draft of `front`. Runs on a worker thread."""
        draft = missing_language = None
        try:
            draft = self.collection.dictionaries.suggest_note(front, deck_name)
        except MissingDictionaryError as error:
            missing_language = error.language
        find_duplicates = self.collection.notes.find_duplicates
        duplicates = find_duplicates(front) or find_duplicates(draft.note.front if draft else "")
        return _FrontSearch(front, tuple(duplicates), draft, missing_language)

    def _show_search(self, search: _FrontSearch) -> None:
        if search.front != self._front_input.value:
            return
        self._search = search
        if search.duplicates:
            lines = [
                f"! Already in {note.deck}: {_summarize_note(note)}"
                for note in search.duplicates[:_MAX_DISPLAYED_DUPLICATES]
            ]
            self._show_status("\n".join(lines), "warning")
        elif search.draft and not self._draft:
            self._show_status(f"enter fills in: {search.draft.note.front} – {search.draft.note.back}")
        elif search.missing_language:
            name = get_language_name(search.missing_language)
            self._show_status(f"A {name} dictionary would fill in the back. ctrl+l gets one.")
        else:
            self._show_status("")
        self._apply_search()

    def _apply_search(self) -> None:
        is_current = self._search.front == self._front_input.value and self.focused is self._back_input
        is_fillable = not (self._back_input.value or (self._is_type_selected and self._note_type.is_cloze))
        if is_current and self._search.draft and is_fillable:
            self._typed_front = self._search.front
            self._set_draft(self._search.draft)
            self._search = self._search._replace(draft=None)
            self._back_input.select_all()

    def _set_draft(self, draft: NoteDraft | None) -> None:
        self._draft = draft
        keeps_type = self._is_type_selected or self._note_type.is_from_anki or self._extra_fields.values
        self._uses_word_type = draft is not None and not (keeps_type and self._accepts_draft(draft))
        self._update_rows()
        if draft and not self._uses_word_type:
            self._extra_fields.fill_in(self._note_type.map_draft(draft))
        if draft:
            self._front_input.value = draft.note.front
            self._back_input.value = draft.note.back
            self._reading_input.value = draft.note.reading
            self._example_input.value = convert_html_to_text(draft.note.example)

    def _accepts_draft(self, draft: NoteDraft) -> bool:
        """Return whether the inputs of `_note_type` can show `draft`, which has its word on the front."""
        languages = self.collection.dictionaries.get_deck_languages(self._deck_input.value.strip())
        return self._note_type.accepts_draft(draft) and not languages.word_on_back

    def _is_draft_replaced(self, draft: NoteDraft) -> bool:
        """Return whether the front is now another word, or the back may now define the typed form instead."""
        front = self._front_input.value
        if _get_last_word(draft.note.front) not in re.split(r"[\s'’,()]", front.casefold()):
            return True
        was_inflected = self._typed_front and _get_last_word(self._typed_front) != _get_last_word(
            draft.note.front
        )
        back_words, draft_words = (
            set(re.findall(r"\w+", text)) for text in (self._back_input.value, draft.note.back)
        )
        return bool(was_inflected) and back_words.isdisjoint(draft_words)

    def _discard_draft(self, draft: NoteDraft) -> None:
        if not self._uses_word_type:
            self._extra_fields.clear_matching(self._note_type.map_draft(draft))
        self._set_draft(None)
        if self._front_input.value == draft.note.front:
            self._front_input.value = self._typed_front
        elif self._back_input.value == draft.note.back:
            self._back_input.clear()

    def _show_status(self, text: str, css_class: Literal["success", "warning", "hint"] = "hint") -> None:
        self._status_label.update(self.app.bidi.render_label(text))
        self._status_label.set_classes(["hint", css_class])

    @override
    def action_submit_form(self) -> None:
        """Add the note and clear the form, or move to the next input if the form is incomplete."""
        deck_name = self._deck_input.value.strip()
        front = self._front_input.value
        back = self._back_input.value
        is_back_next = self.focused is self._front_input and front and not back and self._back_row.display
        if is_back_next or self.focused in (self._type_selector, self._deck_input):
            self.focus_next()
            return
        if not deck_name:
            raise FlashmtError("The deck name is empty. A new name creates a new deck.")
        tags = self._tags_input.value.split()
        if self._draft and self._uses_word_type:
            note = self.collection.dictionaries.add_draft(self._read_draft(self._draft), deck_name, tags)
        else:
            note = self._add_typed_note(deck_name, tags)
        self.learner.choices.ensure_subscribed([note.deck])
        self._set_draft(None)
        self._search = _FrontSearch()
        self._front_input.clear()
        self._back_input.clear()
        self._extra_fields.clear_values()
        self.set_focus(self._front_input)
        self._show_status(f"✓ Added to {note.deck}: {_summarize_note(note)}", "success")

    def _add_typed_note(self, deck_name: str, tags: list[str]) -> Note:
        note_type, extra_values = self._note_type, self._extra_fields.values
        front = self._front_input.value
        if not (self._is_type_selected or extra_values or note_type.accepts_front(front)):
            note_type = self.collection.note_types.get_default(deck_name, front)
        fields = note_type.map_sides(front, self._back_input.value if self._back_row.display else "")
        return self.collection.note_types.add_note(deck_name, fields | extra_values, tags, note_type.name)

    def _read_draft(self, draft: NoteDraft) -> NoteDraft:
        """Return `draft` with the values of the inputs. A changed example loses its translation."""
        example = convert_text_to_html(self._example_input.value.strip())
        note = draft.note._replace(
            front=self._front_input.value.strip(),
            back=self._back_input.value.strip(),
            reading=self._reading_input.value.strip(),
            example=example,
            translation=draft.note.translation if example == draft.note.example else "",
        )
        return draft._replace(note=note)


def _get_placeholders(note_type: NoteTypeInfo) -> tuple[str, str]:
    if note_type.is_cloze:
        return "a sentence with a {{c1::gap}}", "optional"
    if note_type.is_from_anki:
        return "", ""
    return "el gato, or a sentence with a {{c1::gap}}", "cat"


def _get_last_word(text: str) -> str:
    return re.split(r"[ '’]", text.strip())[-1].casefold()


def _summarize_note(note: Note) -> str:
    field_texts = [text for field in note.fields if (text := field.plain_text)][:2]
    return " – ".join(" ".join(text.split())[:40] for text in field_texts)
