"""A plotext chart that uses the theme's colours."""

import math
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple, override

from rich.text import Text
from textual.app import RenderResult
from textual.color import Color
from textual_plotext import PlotextPlot
from textual_plotext.plot import Plot

type Rgb = tuple[int, int, int]

_THEME_COLOR_NAMES = ("primary", "accent", "foreground")


class ChartCanvas(NamedTuple):
    """The argument of a plot function: the figure, its size in cells, and the theme's colours."""

    plot: Plot
    width: int
    height: int
    primary_color: Rgb
    accent_color: Rgb
    muted_color: Rgb

    def draw_line(self, x_values: Sequence[float], y_values: Sequence[float], color: Rgb) -> None:
        """Draw a polyline in Braille characters."""
        self.plot.plot(x_values, y_values, marker="braille", color=color)

    def draw_point(self, x: float, y: float, marker: str, color: Rgb) -> None:
        """Draw the character `marker` at one point."""
        self.plot.scatter([x], [y], marker=marker, color=color)

    def set_date_x_axis(self, first_day: date, last_day: date) -> None:
        """Label the x axis with evenly spaced dates. The x values must be date ordinals."""
        span_days = (last_day - first_day).days
        tick_count = max(self.width // 16, 2)
        offsets = {round(span_days * index / (tick_count - 1)) for index in range(tick_count)}
        ticks = sorted(first_day.toordinal() + offset for offset in offsets)
        labels = [
            f"{day:%b %Y}" if span_days > 300 else f"{day.day} {day:%b}"
            for day in map(date.fromordinal, ticks)
        ]
        self.plot.xticks([*ticks], labels)

    def set_numeric_y_axis(self, max_value: float) -> None:
        """Scale the y axis from 0 to at least `max_value`."""
        ticks = _compute_ticks(max_value, (self.height - 2) // 2)
        self.plot.ylim(0, ticks[-1])
        self.plot.yticks(ticks, [f"{tick:,} " for tick in ticks])

    def set_numeric_x_axis(self, max_value: float) -> None:
        """Scale the x axis from 0 to at least `max_value`."""
        ticks = _compute_ticks(max_value, self.width // 10)
        self.plot.xlim(0, ticks[-1])
        self.plot.xticks(ticks, [f"{tick:,}" for tick in ticks])

    def set_percent_y_axis(self, fractions: Sequence[float]) -> None:
        """Scale the y axis from just below the smallest of `fractions` to 100%."""
        ticks = compute_percent_ticks(fractions)
        self.plot.ylim(ticks[0], 1)
        self.plot.yticks(ticks, [f"{tick:.0%} " for tick in ticks])


def compute_percent_ticks(fractions: Sequence[float]) -> list[float]:
    """Return three evenly spaced ticks, from the multiple of 0.1 below the smallest of `fractions` to 1."""
    lower_limit = max(int(min(fractions) * 10 - 0.01), 0) / 10
    return [lower_limit, (lower_limit + 1) / 2, 1]


def _compute_ticks(max_value: float, max_interval_count: int) -> list[float]:
    """Return ticks from 0 to at least `max_value`, with a step of 1, 2 or 5 times a power of ten."""
    steps = (factor * 10**exponent for exponent in range(12) for factor in (1, 2, 5))
    step = next(step for step in steps if max_value / step <= max(max_interval_count, 2))
    return [*range(0, math.ceil(max(max_value, 1) / step) * step + 1, step)]


class Chart(PlotextPlot):
    """A titled panel that displays a plot or a placeholder message."""

    def __init__(self, title: str) -> None:
        super().__init__(classes="panel")
        self.border_title = title
        self.theme = "clear"
        self._plot_source: Callable[[ChartCanvas], None] | str = "…"

    def show_plot(self, source: Callable[[ChartCanvas], None] | str) -> None:
        """Display `source`: a plot function, which is called on each render, or a placeholder message."""
        self._plot_source = source
        self.refresh()

    @override
    def render(self) -> RenderResult:
        width, height = self.size
        if isinstance(self._plot_source, str) or width < 12 or height < 3:
            message = self._plot_source if isinstance(self._plot_source, str) else ""
            return Text("\n" * ((height - 1) // 2) + message.center(width))
        primary, accent, foreground = (
            Color.parse(self.app.theme_variables[name]) for name in _THEME_COLOR_NAMES
        )
        muted = foreground.blend(self.background_colors[1], 0.65)
        self.plt.clear_figure()
        self.plt.frame(False)
        self._plot_source(ChartCanvas(self.plt, width, height, primary.rgb, accent.rgb, muted.rgb))
        return super().render()
