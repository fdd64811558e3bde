"""Plot functions for `Chart`. Each draws one figure on the `ChartCanvas` that is its last argument."""

from collections.abc import Sequence
from datetime import date, timedelta

from flashmt.rating import Rating
from flashmt.study.schedule import DayForecast
from flashmt.study.statistics import CalibrationBin, DayStatistics
from flashmt.tui.widgets.chart import ChartCanvas, compute_percent_ticks
lazy from flashmt.scheduler.explain import CardExplanation
lazy from flashmt.scheduler.goal_preview import GoalPreview, GoalTradeoff
lazy from flashmt.study.reading import CoverageForecast


def plot_remembered_cards(points: list[tuple[date, float]], canvas: ChartCanvas) -> None:
    """Plot `points`, the expected number of remembered cards by date, in chronological order."""
    days, card_counts = zip(*points, strict=True)
    canvas.draw_line([day.toordinal() for day in days], card_counts, canvas.primary_color)
    canvas.set_date_x_axis(days[0], days[-1])
    canvas.set_numeric_y_axis(max(card_counts))


def plot_daily_minutes(days: list[DayStatistics], today: date, canvas: ChartCanvas) -> None:
    """Plot the minutes studied on as many of the most recent `days` as fit the canvas."""
    first_day = today - timedelta(max(canvas.width - 8, 7) // 2)
    minutes_by_day = {day.date: day.minutes for day in days if day.date >= first_day}
    _plot_daily_bars(minutes_by_day, first_day, today, canvas)


def plot_calibration(bins: list[CalibrationBin], canvas: ChartCanvas) -> None:
    """Plot the observed against the predicted recall of `bins`, with the identity line."""
    predicted = [calibration_bin.forecast for calibration_bin in bins]
    observed = [calibration_bin.outcome for calibration_bin in bins]
    ticks = compute_percent_ticks(predicted + observed)
    canvas.draw_line([ticks[0], 1], [ticks[0], 1], canvas.muted_color)
    canvas.plot.scatter(predicted, observed, marker="●", color=canvas.accent_color)
    canvas.plot.xticks(ticks, [f"{tick:.0%}" for tick in ticks])
    canvas.set_percent_y_axis(predicted + observed)


def plot_forecast_minutes(days: list[DayForecast], canvas: ChartCanvas) -> None:
    """Plot the mean forecast minutes of each of `days`."""
    _plot_daily_bars({day.day: day.minutes.mean for day in days}, days[0].day, days[-1].day, canvas)


def plot_forecast_recall(days: list[DayForecast], canvas: ChartCanvas) -> None:
    """Plot the forecast recall of each of `days`, with its credible interval, and mark the exams."""
    _plot_recall_with_interval([(day.day.toordinal(), *day.recall) for day in days if day.recall], canvas)
    for day in days:
        if day.exam_decks and day.recall:
            canvas.draw_point(day.day.toordinal(), day.recall.mean, "◆", canvas.accent_color)
    canvas.set_date_x_axis(days[0].day, days[-1].day)


def plot_coverage(forecast: CoverageForecast, canvas: ChartCanvas) -> None:
    """Plot the forecast text coverage of each day, with its interval."""
    _plot_recall_with_interval([(day.toordinal(), *coverage) for day, coverage in forecast.days], canvas)
    canvas.set_date_x_axis(forecast.days[0].day, forecast.days[-1].day)


def plot_forgetting_curve(explanation: CardExplanation, today: date, canvas: ChartCanvas) -> None:
    """Plot a card's recall probability over time, with markers for its reviews and its due date."""
    today_ordinal = today.toordinal()
    curve = explanation.curve
    _plot_recall_with_interval([(today_ordinal + offset, *recalls) for offset, *recalls in curve], canvas)
    for day_offset, rating, recall in explanation.review_markers:
        marker = "○" if recall is None or not rating else "✗" if rating == Rating.AGAIN else "●"
        canvas.draw_point(today_ordinal + day_offset, recall or curve[0].recall, marker, canvas.accent_color)
    if explanation.due:
        due_offset = max(explanation.due.toordinal() - today_ordinal, 0)
        nearest_point = min(curve, key=lambda point: abs(point.day_offset - due_offset))
        canvas.draw_point(today_ordinal + due_offset, nearest_point.recall, "◆", canvas.primary_color)
    canvas.set_date_x_axis(today + timedelta(curve[0].day_offset), today + timedelta(curve[-1].day_offset))


def plot_interval_costs(explanation: CardExplanation, canvas: ChartCanvas) -> None:
    """Plot the regret, in seconds, of each candidate review date of a card, and mark its due date."""
    options = explanation.options
    regrets = [option.regret_seconds for option in options]
    canvas.draw_line([option.day.toordinal() for option in options], regrets, canvas.primary_color)
    for option in options:
        if option.day == explanation.due:
            canvas.draw_point(option.day.toordinal(), option.regret_seconds, "◆", canvas.primary_color)
    canvas.set_date_x_axis(options[0].day, options[-1].day)
    canvas.set_numeric_y_axis(max(regrets))


def plot_goal_tradeoff(
    tradeoff: GoalTradeoff, current: GoalPreview | None, proposed: GoalPreview | None, canvas: ChartCanvas
) -> None:
    """Plot recall and its interval against minutes a day, and mark the `current` and `proposed` goals."""
    marked_points = {
        marker: (preview.minutes, preview.recall)
        for marker, preview in {"●": current, "◆": proposed}.items()
        if preview and preview.recall
    }
    # The highest recall values cost hours a day, and would compress the useful range of the x axis.
    max_minutes = max(3 * max((minutes for minutes, _ in marked_points.values()), default=1), 5)
    curve = [point for point in tradeoff.points if point.minutes <= max_minutes] or tradeoff.points
    _plot_recall_with_interval(curve, canvas)
    for marker, (minutes, recall) in marked_points.items():
        canvas.draw_point(minutes, recall, marker, canvas.accent_color)
    all_points = [*((point.minutes, point.low) for point in curve), *marked_points.values()]
    canvas.set_percent_y_axis([recall for _, recall in all_points])
    canvas.set_numeric_x_axis(max(minutes for minutes, _ in all_points))


def _plot_daily_bars(values: dict[date, float], first_day: date, last_day: date, canvas: ChartCanvas) -> None:
    canvas.plot.scatter([first_day.toordinal()], [0], marker=" ")  # plotext omits the axes of an empty plot.
    if bars := {day.toordinal(): value for day, value in values.items() if value}:
        canvas.plot.scatter([*bars], [*bars.values()], marker="hd", color=canvas.primary_color, fillx=True)
    canvas.plot.xlim(first_day.toordinal() - 0.5, last_day.toordinal() + 0.5)
    canvas.set_date_x_axis(first_day, last_day)
    canvas.set_numeric_y_axis(max(values.values(), default=1))


def _plot_recall_with_interval(points: Sequence[Sequence[float]], canvas: ChartCanvas) -> None:
    """Plot `points`, each of which is (x value, recall, lower bound, upper bound)."""
    days, recalls, lower_bounds, upper_bounds = zip(*points, strict=True)
    canvas.draw_line(days, lower_bounds, canvas.muted_color)
    canvas.draw_line(days, upper_bounds, canvas.muted_color)
    canvas.draw_line(days, recalls, canvas.primary_color)
    canvas.set_percent_y_axis(lower_bounds)
