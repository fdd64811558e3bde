"""The calendar heat map of answers per day."""

import math
from datetime import date, timedelta
from functools import partial

from flashmt.study.statistics import DayStatistics
from flashmt.tui.widgets.chart import Chart, ChartCanvas

_SHADES = "·░▒▓█"


class ActivityHeatmap(Chart):
    """A chart with a column for each week. Character density encodes the count, so it needs no colour."""

    def __init__(self) -> None:
        super().__init__("Answers each day")
        self.border_subtitle = f"fewer {' '.join(_SHADES)} more"

    def show_days(self, days: list[DayStatistics], today: date) -> None:
        """Display the answer counts of `days`, for as many weeks up to `today` as fit."""
        self.show_plot(partial(_plot_heatmap, days, today))


def _plot_heatmap(days: list[DayStatistics], today: date, canvas: ChartCanvas) -> None:
    plot = canvas.plot
    column_count = canvas.width - 4
    week_count = column_count // 2
    first_monday = today - timedelta(today.weekday() + 7 * (week_count - 1))
    answer_counts = {day.date: day.answer_count for day in days if day.date >= first_monday}
    max_count = max(answer_counts.values(), default=1) or 1
    points_by_shade: dict[int, list[tuple[int, int]]] = {}
    for day_offset in range((today - first_monday).days + 1):
        answer_count = answer_counts.get(first_monday + timedelta(day_offset), 0)
        shade_index = math.ceil(answer_count * (len(_SHADES) - 1) / max_count)
        week_index, weekday = divmod(day_offset, 7)
        points_by_shade.setdefault(shade_index, []).append((2 * week_index, 6 - weekday))
    for shade_index, points in points_by_shade.items():
        x_values, y_values = zip(*points, strict=True)
        color = canvas.primary_color if shade_index else canvas.muted_color
        plot.scatter(x_values, y_values, marker=_SHADES[shade_index], color=color)
    mondays = [first_monday + timedelta(weeks=week_index) for week_index in range(week_count)]
    month_labels = {2 * index + 1: f"{monday:%b}" for index, monday in enumerate(mondays) if monday.day <= 7}
    plot.xlim(0, column_count - 1)
    plot.ylim(0, 6)
    plot.xticks([*month_labels], [*month_labels.values()])
    plot.yticks([6, 4, 2, 0], ["Mon ", "Wed ", "Fri ", "Sun "])
