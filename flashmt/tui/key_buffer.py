"""Serialises key events that arrive in a burst: from type-ahead, an input method or a slow connection.

Textual dispatches each key to the focused widget immediately, even if the previous key is about to move
the focus or open another screen. `KeyBuffer` delays each key until the previous one is fully processed.
"""

import asyncio
from collections import deque
from contextlib import suppress

from textual.app import App
from textual.events import Event, Key, Paste
from textual.message_pump import MessagePump

_KEY_TIMEOUT_SECONDS = 5.0
_REQUIRED_STABLE_ROUNDS = 2


class KeyBuffer:
    """A FIFO queue of key and paste events."""

    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._pending_events: deque[Event] = deque()
        """The event being processed, followed by the deferred events."""

    def defer_event(self, event: Event) -> bool:
        """Return whether the app must skip `event` for now. A deferred event is posted again in order."""
        if not isinstance(event, Key | Paste) or event.is_forwarded:
            return False
        if not self._app.screen_stack:  # The app is exiting, so the event is discarded.
            return True
        if not self._pending_events:
            # Tasks start eagerly: the worker would exit at once if `event` were not already in the queue.
            self._pending_events.append(event)
            self._app.run_worker(self._dispatch_pending_events, group="keys")  # type: ignore[arg-type]
            return False
        if event is self._pending_events[0]:
            return False
        self._pending_events.append(event)
        return True

    async def _dispatch_pending_events(self) -> None:
        while self._pending_events:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wait_until_focus_stable(), _KEY_TIMEOUT_SECONDS)
            self._pending_events.popleft()
            if self._pending_events:
                self._app.post_message(self._pending_events[0])

    async def _wait_until_focus_stable(self) -> None:
        """Wait while a key, and then a message that it causes, bubble to the app. Either can move focus."""
        app = self._app
        await _drain_messages(app)
        stable_round_count = 0
        while stable_round_count < _REQUIRED_STABLE_ROUNDS and app.screen_stack:
            focused_node = app.focused or app.screen
            for node in focused_node.ancestors_with_self:
                await _drain_messages(node)
            is_focus_unchanged = app.screen_stack and focused_node is (app.focused or app.screen)
            stable_round_count = stable_round_count + 1 if is_focus_unchanged else 0


async def _drain_messages(node: MessagePump) -> None:
    """Wait until `node` has processed the messages that are currently in its queue."""
    drained_event = asyncio.Event()
    if node.call_later(drained_event.set):
        await drained_event.wait()
