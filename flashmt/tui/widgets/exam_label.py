"""The exam forecasts as sentences."""

from textual.content import Content
from textual.widgets import Label

from flashmt.tui.base import ErrorBoundary
lazy from flashmt.scheduler.exam_forecast import ExamForecast

_MAX_EXAM_COUNT = 2


class ExamLabel(ErrorBoundary, Label):
    """Displays each exam's forecast, or the notice of its drop. It is hidden if there is no exam."""

    def show_exams(self, exams: list[ExamForecast]) -> None:
        """Display at most `_MAX_EXAM_COUNT` of `exams`, those with a drop first."""
        render_label = self.app.bidi.render_label
        lines = [
            Content.styled(render_label(exam.drop.notice).plain, "$warning")
            if exam.drop
            else render_label(exam.summary)
            for exam in sorted(exams, key=lambda exam: not exam.drop)[:_MAX_EXAM_COUNT]
        ]
        self.display = bool(lines)
        self.update(Content("\n").join(lines))
