"""A title and a status text above a progress bar."""

from typing import override

from textual.content import Content
from textual.widget import Widget

from flashmt.study.decks import RemainingWork
from flashmt.tui.base import ErrorBoundary
from flashmt.tui.formatting import format_duration_minutes, format_progress_bar


class ProgressLine(ErrorBoundary, Widget):
    """The two-line progress display of a study session or a job."""

    _title = ""
    _status = ""
    _fraction = 0.0

    def show_progress(self, title: str, status: str, fraction: float) -> None:
        """Display `title` on the left, `status` on the right, and a bar filled to `fraction`."""
        if (self._title, self._status, self._fraction) != (title, status, fraction):
            self._title = title
            self._status = status
            self._fraction = fraction
            self.refresh()

    def show_remaining_work(self, title: str, work: RemainingWork, answer_count: int) -> None:
        """Display the progress of a session with `answer_count` answers given and `work` remaining."""
        counts = {"new": work.new_count, "to review": work.review_count, "again": work.repeat_count}
        status_parts = [f"{count:,} {label}" for label, count in counts.items() if count]
        status_parts.append(f"{format_duration_minutes(work.minutes)} left")
        self.show_progress(title, " · ".join(status_parts), answer_count / max(answer_count + work.cards, 1))

    @override
    def render(self) -> Content:
        width = self.size.width
        title_width = max(width - len(self._status), 3)
        title = self.app.bidi.render_cell(self._title.replace("::", " › "), title_width - 2)
        bar = format_progress_bar(self._fraction, width)
        return Content.assemble(
            (title.plain, "bold"),
            " " * (title_width - title.cell_len),
            (self._status, "$foreground-muted"),
            "\n",
            (bar.rstrip("─"), "$primary"),
            (bar.lstrip("━"), "$panel"),
        )
