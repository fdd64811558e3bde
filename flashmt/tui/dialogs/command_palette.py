"""Textual's command palette, with fixes for keys that arrive before its search has finished."""

from contextlib import suppress
from typing import override

from textual.command import CommandPalette
from textual.events import Key
from textual.widgets import OptionList
from textual.worker import WorkerError


class AppCommandPalette(CommandPalette):
    """A command palette that supports type-ahead."""

    async def on_key(self, event: Key) -> None:
        """Delay Enter until the search ends. It would otherwise run the first result of an earlier search."""
        if event.key == "enter":
            for search_worker in [worker for worker in self.workers if worker.node is self]:
                with suppress(WorkerError):
                    await search_worker.wait()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Disable paging until the list has been laid out, since Textual would crash."""
        is_paging = action == "command_list" and parameters in (("page_up",), ("page_down",))
        return not is_paging or bool(self.query_one(OptionList).scrollable_content_region)
