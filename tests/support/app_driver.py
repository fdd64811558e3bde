"""Drives a `FlashmtApp` in tests. Every use of Textual's private API is confined to this module."""

import asyncio
import time

from textual import events, keys

from flashmt.tui.routes import ROUTES

_TIMEOUT_SECONDS = 30
_POLL_INTERVAL_SECONDS = 0.002
_REQUIRED_IDLE_ROUNDS = 3
_MAX_NAVIGATION_KEYS = 40


class AppDriver:
    """Sends key and mouse events to `app`, and reads its rendered screen."""

    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot
        self._event_time = 0.0

    @property
    def screen_strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen_lines(self):
        return [strip.text for strip in self.screen_strips]

    @property
    def screen_text(self):
        return "\n".join(self.screen_lines)

    @property
    def notification_text(self):
        return "\n".join(notification.message for notification in self.app._notifications)

    @property
    def screen_name(self):
        return type(self.app.screen).__name__

    def send_key(self, key, interval_seconds=1.0):
        """Post `key` without waiting, timestamped `interval_seconds` after the previous key."""
        if len(key) == 1:
            event = events.Key(keys._character_to_key(key), key)
        else:
            event = events.Key(key, " " if key == "space" else None)
        self._event_time += interval_seconds
        event.time = self._event_time
        self.app.post_message(event)

    async def press_keys(self, *key_names, interval_seconds=1.0):
        """Send each key, and wait until the app is idle after each."""
        for key in key_names:
            self.send_key(key, interval_seconds)
            await self.wait_until_idle()

    async def type_text(self, key_names):
        """Send a string or a list of key names in one burst, then wait until the app is idle."""
        for key in key_names:
            self.send_key(key, 0.2)
        await self.wait_until_idle()

    async def submit_text(self, text):
        """Type `text`, then press Enter."""
        await self.type_text(text)
        await self.press_keys("enter")

    async def click_text(self, text):
        """Click the first occurrence of `text` on the screen."""
        y, line = next((y, line) for y, line in enumerate(self.screen_lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y))
        await self.wait_until_idle()

    async def open_route(self, route_name):
        """Press the key of `ROUTES[route_name]`."""
        await self.press_keys(ROUTES[route_name].key)

    async def run_shortcut(self, description):
        """Press the key of the current screen's binding with `description`, such as "Undo"."""
        [binding] = [binding for binding in self.app.screen.BINDINGS if binding.description == description]
        await self.press_keys(binding.key.split(",")[0])

    async def submit_dialog(self):
        await self.press_keys("enter")

    async def go_back(self):
        """Close the current dialog or screen."""
        await self.press_keys("escape")

    async def reveal_answer(self):
        await self.press_keys("space")

    async def answer_cards(self, *ratings):
        """Reveal and rate one card for each of `ratings`."""
        for rating in ratings:
            await self.press_keys("space", str(int(rating)))

    async def open_card_list(self):
        """Open the browser and move the focus to its results."""
        await self.open_route("browse")
        await self.press_keys("down")

    async def focus_form_row(self, label):
        """Press Down until the focus is in the form row with `label`."""

        def has_focus():
            labels = self.app.focused.parent.query_children(".form-label")
            return any(str(widget.render()) == label for widget in labels)

        await self._press_until("down", has_focus)

    async def select_option(self, row_label, option_label):
        """Focus the form row `row_label`, and press Right until it displays `option_label`."""
        await self.focus_form_row(row_label)
        await self._press_until("right", lambda: self.app.focused.render().plain == f"‹ {option_label} ›")

    async def _press_until(self, key, condition):
        for _ in range(_MAX_NAVIGATION_KEYS):
            if condition():
                return
            await self.press_keys(key)
        raise AssertionError(
            f"condition is false after {_MAX_NAVIGATION_KEYS} presses of {key}:\n{self.screen_text}"
        )

    async def wait_until_idle(self):
        """Wait until no worker is running and every message queue is empty."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        idle_round_count = 0
        while idle_round_count < _REQUIRED_IDLE_ROUNDS:
            assert time.monotonic() < deadline, f"the app is still busy after {_TIMEOUT_SECONDS} s"
            if self._has_running_workers():
                # `Pilot.pause` messages every widget, which would compete with the workers for the GIL.
                await asyncio.sleep(_POLL_INTERVAL_SECONDS)
                idle_round_count = 0
                continue
            await self.pilot.pause(0)
            nodes = [self.app, *self.app.screen.walk_children(with_self=True)]
            is_busy = self._has_running_workers() or any(node.message_queue_size for node in nodes)
            idle_round_count = 0 if is_busy else idle_round_count + 1

    def _has_running_workers(self):
        return any(not worker.is_finished for worker in self.app.workers)

    async def wait_until(self, condition):
        """Poll until `condition()` is true. For effects of timers, which `wait_until_idle` does not cover."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline, self.screen_text
            await asyncio.sleep(0.02)

    async def wait_for_text(self, expected_text):
        await self.wait_until(lambda: expected_text in self.screen_text)
