from datetime import UTC, datetime, timedelta


class FakeClock:
    """A clock that advances only when a test advances it."""

    def __init__(self, now=datetime(2026, 1, 5, 18, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance_time(self, **duration):
        self.now += timedelta(**duration)
