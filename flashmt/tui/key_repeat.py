"""Detects keyboard auto-repeat by timing, since terminals report repeats as ordinary key presses."""

# Keyboards repeat every 30 to 100 ms, after an initial delay that is indistinguishable from a second press.
_MAX_REPEAT_INTERVAL_SECONDS = 0.13
_MIN_HOLD_REPEAT_COUNT = 3


class KeyRepeatDetector:
    """Counts consecutive events of one key that arrive at the auto-repeat rate."""

    def __init__(self) -> None:
        self._last_key = ""
        self._last_key_time = 0.0
        self._repeat_count = 0

    def record_key(self, key: str, time: float) -> None:
        """Record an event of `key` at the monotonic `time`, in seconds."""
        is_repeat = key == self._last_key and time - self._last_key_time < _MAX_REPEAT_INTERVAL_SECONDS
        self._repeat_count = self._repeat_count + 1 if is_repeat else 0
        self._last_key = key
        self._last_key_time = time

    @property
    def is_repeating(self) -> bool:
        """Whether the last event was a repeat."""
        return self._repeat_count > 0

    @property
    def is_hold_just_detected(self) -> bool:
        """Whether the last event confirms a held key, so that the last accepted press was also a repeat."""
        return self._repeat_count == _MIN_HOLD_REPEAT_COUNT
