"""The import workflow: a dry run, a preview with options, the import, and its summary."""

from functools import partial
from pathlib import Path
from typing import override

from textual.app import ComposeResult
from textual.widgets import Label

from flashmt.errors import FlashmtError
from flashmt.import_export.types import ImportOptions, ImportSummary
from flashmt.progress import ProgressCallback
from flashmt.text import pluralize
from flashmt.tui.base import BaseApp, show_user_errors
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.dialogs.common import MessageDialog
from flashmt.tui.dialogs.import_corrections import ImportCorrectionsDialog
from flashmt.tui.dialogs.placement import get_placement_offer, notify_placement_offer
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.widgets.card_view import CardView
from flashmt.tui.widgets.form import create_form_row, create_text_input
from flashmt.tui.widgets.option_selector import BOOLEAN_LABELS, OptionSelector
from flashmt.tui.workers import WorkerQueue
lazy from flashmt.dictionary.library import MissingDictionaryError
lazy from flashmt.tui.dialogs.dictionaries import offer_dictionary

_MAX_DISPLAYED_NOTICES = 200


def open_import_preview(app: BaseApp, path: Path) -> None:
    """Start a dry run of importing `path`, and open an `ImportPreviewDialog` with its result.

    For a list of bare words, first offer a dictionary if there is none.
    """

    def run_dry_run(report: ProgressCallback) -> ImportSummary | MissingDictionaryError:
        try:
            return app.collection.import_file(path, report=report, dry_run=True)
        except FlashmtError as error:
            cause = error.__cause__
            while cause and not isinstance(cause, MissingDictionaryError):
                cause = cause.__cause__
            if not isinstance(cause, MissingDictionaryError):
                raise
            return cause

    def show_preview(result: ImportSummary | MissingDictionaryError) -> None:
        if isinstance(result, ImportSummary):
            app.push_screen(ImportPreviewDialog(path, result))
        else:
            offer_dictionary(app, result.language, partial(open_import_preview, app, path))

    app.push_screen(ProgressDialog("Reading", run_dry_run, show_preview))


class ImportPreviewDialog(BaseDialog):
    """Displays sample cards from `summary`, the dry run of `path`, with the import's options."""

    def __init__(self, path: Path, summary: ImportSummary) -> None:
        super().__init__(f"Import {summary.filename}", "Import")
        self._path = path
        self._summary = summary
        self._initial_summary = summary
        self._card_view = CardView(classes="panel")
        self._counts_label = Label(id="import-counts")
        sample_labels = {index: f"card {index + 1}" for index in range(max(len(summary.preview_cards), 1))}
        self._sample_selector = OptionSelector(sample_labels, 0)
        root_deck_names = dict.fromkeys(deck_name.partition("::")[0] for deck_name in summary.decks)
        self._deck_input = create_text_input(
            placeholder=", ".join(root_deck_names), suggestions=self.collection.decks.names()
        )
        self._reverse_selector = OptionSelector(BOOLEAN_LABELS, False)
        field_names, self._initial_fields = _get_field_options(summary)
        field_labels = {name: name for name in field_names or [""]}
        initial_front, initial_back = self._initial_fields
        self._front_selector = OptionSelector(field_labels, initial_front)
        self._back_selector = OptionSelector(field_labels, initial_back)
        history_labels: dict[bool | None, str] = (
            {None: "whose are they? Press →"} if summary.may_be_shared else {}
        )
        history_labels |= {True: "mine: go on from them", False: "somebody else's: start afresh"}
        self._own_history_selector = OptionSelector(history_labels, None)

    @override
    def compose_body(self) -> ComposeResult:
        yield self._card_view
        yield self._counts_label
        if self._summary.has_history:
            review_count = self._summary.file_review_count
            label = pluralize(review_count, "review") if review_count else "Due dates"
            yield create_form_row(label, self._own_history_selector)
        yield create_form_row("Look at", self._sample_selector)
        yield create_form_row("Deck", self._deck_input)
        if self._front_selector.value:
            yield create_form_row("Front", self._front_selector)
            yield create_form_row("Back", self._back_selector)
        if self._summary.layout:
            yield create_form_row("Both directions", self._reverse_selector)

    @show_user_errors
    def on_mount(self) -> None:
        """Display the first sample card."""
        self._show_summary(self._summary)

    @show_user_errors
    def on_option_selector_changed(self, event: OptionSelector.Changed) -> None:
        """Update the preview. An option that changes the cards requires another dry run."""
        self.clear_error()
        if event.selector in (self._front_selector, self._back_selector, self._reverse_selector):
            run_dry_run = partial(
                self.collection.import_file,
                self._path,
                self._deck_name,
                report=self.app.worker_pool.check_shutdown,
                **(self._import_options | {"dry_run": True}),
            )
            self.load_in_background(run_dry_run, self._show_summary, WorkerQueue.IO)
        else:
            self._show_summary(self._summary)

    def _show_summary(self, summary: ImportSummary) -> None:
        self._summary = summary
        if summary.preview_cards:
            deck_name, card = summary.preview_cards[self._sample_selector.value % len(summary.preview_cards)]
            self._card_view.show_card(card, show_hints=True)
            self._card_view.border_title = self.app.bidi.render_label(deck_name)
            self._card_view.border_subtitle = card.fallback_reason and self.app.bidi.render_label(
                f"fields, as {card.fallback_reason}"
            )
        self._counts_label.update(_format_import_counts(summary, "to add"))

    @property
    def _deck_name(self) -> str | None:
        return self._deck_input.value.strip() or None

    @property
    def _import_options(self) -> ImportOptions:
        options = ImportOptions(reverse=self._reverse_selector.value)
        if (self._front_selector.value, self._back_selector.value) != self._initial_fields:
            options.update({"front": self._front_selector.value, "back": self._back_selector.value})
        return options

    @override
    def action_submit_form(self) -> None:
        if not self.is_active:
            return
        if self._summary.has_history and self._own_history_selector.value is None:
            raise FlashmtError("A shared deck can hold its author's reviews. Say whose these are.")
        app = self.app
        is_own_history = self._own_history_selector.value is not False
        deck_name = self._deck_name
        options = self._import_options

        def run_import(correction_numbers: list[int], report: ProgressCallback) -> ImportSummary:
            all_options = options | ImportOptions(apply_corrections=correction_numbers)
            [summary] = app.collection.import_files(
                [self._path], deck_name, app.learner, report, lambda _: is_own_history, **all_options
            )
            return summary

        def start_import(correction_numbers: list[int]) -> None:
            job = partial(run_import, correction_numbers)
            app.push_screen(ProgressDialog("Importing", job, partial(_show_import_result, app)))

        def confirm_corrections(summary: ImportSummary) -> None:
            if summary.suggestions:
                app.push_screen(ImportCorrectionsDialog(summary.suggestions, start_import))
            else:
                start_import([])

        def run_dry_run(report: ProgressCallback) -> ImportSummary:
            dry_run_options = options | ImportOptions(dry_run=True)
            return app.collection.import_file(self._path, deck_name, report=report, **dry_run_options)

        # The deck and the sides determine which notes match, so a change of either needs another dry run.
        if deck_name or "front" in options:
            app.push_screen(ProgressDialog("Reading", run_dry_run, confirm_corrections))
        else:
            confirm_corrections(self._initial_summary)


def _show_import_result(app: BaseApp, summary: ImportSummary) -> None:
    """Open the deck list, and display `summary`: in a dialog if it has notices, else as a notification."""
    app.current_deck = next(iter(summary.decks), "").partition("::")[0]
    app.open_route("decks")
    lines = [f"Skipped {notice}" for notice in summary.skipped] + [str(notice) for notice in summary.remarks]
    lines += [f"Updated {notice}" for notice in summary.changes]
    if (omitted_count := len(lines) - _MAX_DISPLAYED_NOTICES) > 0:
        lines[_MAX_DISPLAYED_NOTICES:] = [f"… and {omitted_count:,} more."]
    lines += [
        f"“{fallback.note_type}” is shown by its fields, because {fallback.reason}. f chooses others."
        for fallback in summary.fallbacks
    ]
    counts_text = _format_import_counts(summary, "added")
    deck_name = app.current_deck if summary.cards else ""
    if lines:
        if offer := get_placement_offer(app, deck_name):
            lines = [offer, "", *lines]
        app.push_screen(
            MessageDialog(
                f"Imported {summary.filename}", [f"{counts_text}. U on the deck list undoes it.", "", *lines]
            )
        )
    else:
        notify_placement_offer(app, deck_name, f"Imported {summary.filename}: {counts_text}.")


def _get_field_options(summary: ImportSummary) -> tuple[tuple[str, ...], tuple[str, str]]:
    """Return the selectable field names, and the current (front, back) pair."""
    if layout := summary.layout:
        return layout.columns, (layout.front, layout.back)
    fallback = next(iter(summary.fallbacks), None)
    if fallback and fallback.front and fallback.back:
        return fallback.fields, (fallback.front[0], fallback.back[0])
    return (), ("", "")


def _format_import_counts(summary: ImportSummary, added_label: str) -> str:
    attachment_counts = {"review": summary.reviews, "media file": summary.media}
    note_counts = {
        "updated": summary.updated,
        "unchanged": summary.unchanged,
        "skipped": len(summary.skipped),
    }
    parts = [
        f"{pluralize(summary.cards, 'card')} {added_label}",
        *(pluralize(count, noun) for noun, count in attachment_counts.items() if count),
        *(f"{count:,} {label}" for label, count in note_counts.items() if count),
    ]
    return ". ".join([", ".join(parts), *map(str, summary.languages[:1])])
