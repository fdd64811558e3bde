"""The collapsible deck tree, with each deck's remaining work and goal progress."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.events import Click

from flashmt.study.decks import DeckOverview
from flashmt.tui.base import show_user_errors
from flashmt.tui.formatting import format_progress_bar
from flashmt.tui.widgets.table import Table, TableColumn, TableRow
lazy from flashmt.scheduler.exam_forecast import ExamForecast
lazy from flashmt.study.reading import format_coverage


class DeckTree(Table):
    """A table of decks, indented by depth. The collapsed decks are saved in the settings."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "set_collapsed(True)", show=False),
        Binding("right", "set_collapsed(False)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(
            TableColumn("Deck"),
            TableColumn("Cards", 7, align_right=True, min_table_width=100),
            TableColumn("Begun", 7, align_right=True, min_table_width=100),
            TableColumn("New", 4, align_right=True),
            TableColumn("Due", 5, align_right=True),
            TableColumn("Min", 3, align_right=True),
            TableColumn("Progress", 33, min_table_width=70),
            TableColumn("Goal", 36, min_table_width=130),
            empty_message="i imports a file, a adds a card, + lists the starter decks",
        )
        self.border_title = "Decks"
        self._decks: list[DeckOverview] = []
        self._visible_decks: list[DeckOverview] = []
        self._collapsed_paths: set[tuple[str, ...]] = set()
        self._parent_paths: set[tuple[str, ...]] = set()
        self._exam_statuses: dict[str, str] = {}
        self._coverage_by_deck_name: dict[str, float | None] = {}

    @property
    def selected_deck(self) -> DeckOverview | None:
        """The deck under the cursor."""
        return self._visible_decks[self.cursor_index] if self._visible_decks else None

    def show_decks(self, decks: list[DeckOverview], selected_name: str | None = None) -> None:
        """Display `decks`. Select `selected_name`, or else the previously selected deck, even if renamed."""
        previous_deck_id = self.selected_deck.deck_config.deck_id if self.selected_deck else None
        self._decks = decks
        self._parent_paths = {deck.path[:-1] for deck in decks}
        self._collapsed_paths = {
            deck.path for deck in decks if deck.deck_config.deck_id in self.app.settings.folded
        }
        self._visible_decks = [
            deck
            for deck in decks
            if self._collapsed_paths.isdisjoint(deck.path[:depth] for depth in range(len(deck.path)))
        ]
        index_by_name = {deck.name: index for index, deck in enumerate(self._visible_decks)}
        index_by_id = {deck.deck_config.deck_id: index for index, deck in enumerate(self._visible_decks)}
        cursor_index = None
        if selected_name in index_by_name:
            cursor_index = index_by_name[selected_name]
        elif previous_deck_id in index_by_id:
            cursor_index = index_by_id[previous_deck_id]
        self.show_lazy_rows(len(self._visible_decks), self._build_row, cursor_index)

    def show_exams(self, exams: list[ExamForecast]) -> None:
        """Display the forecast of each of `exams` beside its deck's progress bar."""
        self._exam_statuses = {exam.deck: exam.status_text for exam in exams}
        self.refresh()

    def show_coverage(self, deck_name: str, coverage: float | None) -> None:
        """Display `coverage`, that of the text of `deck_name`, while that deck is selected."""
        if coverage != self._coverage_by_deck_name.get(deck_name):
            self._coverage_by_deck_name[deck_name] = coverage
            self.on_table_cursor_moved()

    @show_user_errors
    def on_table_cursor_moved(self) -> None:
        """Display the selected deck's goal in the border."""
        subtitle = ""
        if deck := self.selected_deck:
            coverage = self._coverage_by_deck_name.get(deck.name)
            subtitle = (
                "enter studies it" if coverage is None else f"{format_coverage(coverage)} of its text (R)"
            )
            if deck.deck_config.is_studied:
                progress = self.app.learner.goals.get_progress(deck.name)
                subtitle = f"goal: {progress.goal_description} · {subtitle}"
        self.border_subtitle = subtitle

    def _build_row(self, index: int) -> TableRow:
        deck = self._visible_decks[index]
        toggle_icon = "  "
        if deck.path in self._parent_paths:
            toggle_icon = "▸ " if deck.path in self._collapsed_paths else "▾ "
        work = deck.remaining_work
        numbers = (
            deck.card_count,
            deck.started_count,
            work.new_count,
            work.review_count + work.repeat_count,
            max(work.minutes, 1) if work.cards else 0,
        )
        cells = [
            deck.path[-1],
            *(f"{number:,.0f}" if number else "·" for number in numbers),
            *self._format_goal_cells(deck),
        ]
        indent = "  " * (len(deck.path) - 1) + toggle_icon
        return TableRow(cells, is_muted=not deck.deck_config.is_studied, indent=indent)

    def _format_goal_cells(self, deck: DeckOverview) -> tuple[str, str]:
        """Return the Progress and Goal cells. Both are empty for a sub-deck that inherits its goal."""
        config = deck.deck_config
        if not config.is_studied:
            return "not studied", ""
        if config.goal_deck_id != config.deck_id or not deck.card_count:
            return "", ""
        progress = self.app.learner.goals.get_progress(deck.name)
        if not deck.started_count:
            status = "not begun" if progress.exam_recall is None else f"not begun, {progress.status_text}"
        elif progress.fraction is None:  # Today's plan is pending, or predates the deck's first answer.
            status = "planning…" if self.app.learner.schedule.stale else "just begun"
        else:
            status_text = self._exam_statuses.get(deck.name, progress.status_text)
            status = f"{format_progress_bar(progress.fraction, 8)} {status_text}"
        return status, progress.goal_description

    @show_user_errors
    def on_click(self, event: Click) -> None:
        """Collapse or expand a deck on a click on its toggle icon."""
        offset = event.get_content_offset(self)
        if offset and offset.y and 0 <= (index := self.scroll_offset.y + offset.y - 1) < self.row_count:
            path = self._visible_decks[index].path
            if offset.x // 2 == len(path):
                self.move_cursor(index)
                self.action_set_collapsed(path not in self._collapsed_paths)

    def action_set_collapsed(self, is_collapsed: bool) -> None:
        """Collapse or expand the selected deck, if it has sub-decks."""
        if (deck := self.selected_deck) and deck.path in self._parent_paths:
            selected_id = deck.deck_config.deck_id
            collapsed_ids = [deck_id for deck_id in self.app.settings.folded if deck_id != selected_id]
            if is_collapsed:
                collapsed_ids.append(selected_id)
            self.app.update_settings(folded=collapsed_ids)
            self.show_decks(self._decks)
