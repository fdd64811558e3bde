"""The browser's operations on many cards, with batching, progress and undo."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import batched
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.text import pluralize
from flashmt.tui.dialogs.common import ConfirmDialog, PromptDialog
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.parsing import parse_date_input
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.workers import WorkerQueue

MAX_CARDS_WITHOUT_PROGRESS = 300
"""The largest edit that runs on the UI thread, without a progress dialog."""
BATCH_SIZE = 2000
"""Cards per transaction. Between batches, the edit can be cancelled and another process can write."""

type BatchOperation = Callable[[list[int]], object]


class _UndoEntry(NamedTuple):
    undo_batch: BatchOperation
    batches: list[list[int]]
    """The card ids of the committed batches, in commit order."""


class BulkEditor:
    """Prompts for and applies the edits of one screen, and holds their undo stack."""

    def __init__(self, screen: BaseScreen) -> None:
        self._screen = screen
        self._app = screen.app
        self._notes = screen.collection.notes
        self._learner = screen.learner
        self._undo_stack: list[_UndoEntry] = []

    def tag_cards(self, card_ids: list[int]) -> None:
        """Prompt for tags, and add them. A tag with a "-" prefix is removed."""

        def update_tags(words: list[str], batch: list[int]) -> None:
            if removed_tags := [word[1:] for word in words if word.startswith("-")]:
                self._notes.untag(batch, removed_tags)
            self._notes.tag(batch, [word for word in words if not word.startswith("-")])

        def handle_input(text: str) -> None:
            self._apply_operation("Retagged", card_ids, partial(update_tags, text.split()))

        prompt = "Tags to add, with spaces between. A minus, as in -old, takes one off."
        self._prompt_for_text("Tag", card_ids, prompt, handle_input)

    def move_cards(self, card_ids: list[int]) -> None:
        """Prompt for a deck name, and move the cards to that deck."""

        def move_batch(deck_name: str, batch: list[int]) -> None:
            self._notes.move(batch, deck_name)
            self._learner.choices.ensure_subscribed([deck_name])

        def handle_input(deck_name: str) -> None:
            self._apply_operation("Moved", card_ids, partial(move_batch, deck_name))

        prompt = "The deck to move to. A new name makes a new deck."
        self._prompt_for_text("Move", card_ids, prompt, handle_input, self._screen.collection.decks.names())

    def reschedule_cards(self, card_ids: list[int]) -> None:
        """Prompt for a date, and make it the cards' due date."""

        def handle_input(text: str) -> None:
            today = self._learner.today
            if (due_date := parse_date_input(text, today)) < today:
                raise FlashmtError(f"The due date must be {today} or later, not {due_date}.")
            set_due_date = partial(self._learner.set_due, day=due_date)
            self._apply_operation("Rescheduled", card_ids, set_due_date, self._undo_learner_action)

        self._prompt_for_text(
            "Schedule", card_ids, "A date, or the days from today. 0 is today.", handle_input
        )

    def toggle_suspension(self, card_ids: list[int]) -> None:
        """Resume the cards if all are suspended, else suspend them."""
        if set(card_ids).issubset(self._learner.find("is:suspended")):
            self._apply_operation("Resumed", card_ids, self._learner.resume, self._undo_learner_action)
        else:
            self._apply_operation("Suspended", card_ids, self._learner.suspend, self._undo_learner_action)

    def toggle_flag(self, card_ids: list[int], flag: int) -> None:
        """Remove `flag` if all the cards have it, else set it. 0 removes any flag."""
        if flag and set(card_ids).issubset(self._learner.find(f"flag:{flag}")):
            flag = 0
        set_flag = partial(self._learner.set_flag, flag=flag)
        self._apply_operation(
            "Flagged" if flag else "Unflagged", card_ids, set_flag, self._undo_learner_action
        )

    def reset_cards(self, card_ids: list[int]) -> None:
        """Reset the cards to new, after confirmation."""
        on_confirm = partial(
            self._apply_operation, "Reset", card_ids, self._learner.reset, self._undo_learner_action
        )
        self._request_confirmation(
            "Reset", card_ids, "They start again as new cards. Their history stays.", on_confirm
        )

    def delete_cards(self, card_ids: list[int]) -> None:
        """Delete the cards for every learner, after confirmation."""
        on_confirm = partial(
            self._apply_operation, "Deleted", card_ids, self._notes.delete, self._notes.restore
        )
        self._request_confirmation(
            "Delete", card_ids, "They go for every learner of this collection. D restores them.", on_confirm
        )

    def undo_last_edit(self) -> None:
        """Undo the batches of the last undoable edit, in reverse order."""
        if not self._undo_stack:
            raise FlashmtError("Nothing to undo.")
        entry = self._undo_stack[-1]

        def undo_batch(batch: list[int]) -> None:
            entry.undo_batch(batch)
            entry.batches.pop()
            if not entry.batches:
                self._undo_stack.pop()

        def show_result(count_text: str) -> None:
            self._app.notify(f"Took back the change of {count_text}.", timeout=3)

        self._run_batches("Undoing", entry.batches[::-1], undo_batch, show_result)

    def _undo_learner_action(self, batch: list[int]) -> None:
        self._learner.undo()

    def _prompt_for_text(
        self,
        verb: str,
        card_ids: list[int],
        prompt: str,
        on_submit: Callable[[str], None],
        suggestions: Iterable[str] = (),
    ) -> None:
        heading = f"{verb} {pluralize(len(card_ids), 'card')}"
        self._app.push_screen(
            PromptDialog(heading, prompt, on_submit, suggestions=suggestions, submit_label=verb)
        )

    def _request_confirmation(
        self, verb: str, card_ids: list[int], text: str, on_confirm: Callable[[], None]
    ) -> None:
        heading = f"{verb} {pluralize(len(card_ids), 'card')}?"
        self._app.push_screen(ConfirmDialog(heading, text, verb, on_confirm))

    def _apply_operation(
        self,
        past_tense_verb: str,
        card_ids: list[int],
        operation: BatchOperation,
        undo_operation: BatchOperation | None = None,
    ) -> None:
        committed_batches: list[list[int]] = []

        def apply_batch(batch: list[int]) -> None:
            operation(batch)
            if undo_operation and not committed_batches:
                self._undo_stack.append(_UndoEntry(undo_operation, committed_batches))
            committed_batches.append(batch)

        def show_result(count_text: str) -> None:
            undo_hint = " u undoes." if undo_operation and committed_batches else ""
            self._app.notify(f"{past_tense_verb} {count_text}.{undo_hint}", timeout=3)

        # Sorted for locality: adjacent ids are on the same database pages.
        batches = [list(batch) for batch in batched(sorted(card_ids), BATCH_SIZE, strict=False)]
        self._run_batches("Changing", batches, apply_batch, show_result)

    def _run_batches(
        self,
        heading: str,
        batches: list[list[int]],
        operation: BatchOperation,
        show_result: Callable[[str], None],
    ) -> None:
        """Apply `operation` to `batches`. `show_result` gets the formatted card count, even if cancelled."""
        total_count = sum(map(len, batches))
        completed_count = 0

        def apply_batches(report: ProgressCallback) -> None:
            nonlocal completed_count
            for batch in batches:
                report(f"{completed_count:,} of {total_count:,} cards", completed_count / total_count)
                operation(batch)
                completed_count += len(batch)

        def handle_end(_: None = None) -> None:
            prefix = f"{completed_count:,} of " if completed_count < total_count else ""
            show_result(prefix + pluralize(total_count, "card"))

        if total_count > MAX_CARDS_WITHOUT_PROGRESS:
            self._app.push_screen_later(
                ProgressDialog(
                    heading, apply_batches, handle_end, on_cancel=handle_end, queue=WorkerQueue.COMPUTE
                )
            )
        else:
            apply_batches(ignore_progress)
            handle_end()
            if self._screen.is_active:
                self._screen.reload_data()
