"""The table of a learner's confused pairs."""

from flashmt.study.confusions import ConfusedPair
from flashmt.tui.formatting import format_relative_date
from flashmt.tui.widgets.table import Table, TableColumn, TableRow


class ConfusionTable(Table):
    """Lists pairs of confused words, with how often and when they were last confused."""

    def __init__(self) -> None:
        super().__init__(
            TableColumn("Word"),
            TableColumn("Confused with"),
            TableColumn("Times", 5, align_right=True),
            TableColumn("Last", 12),
            empty_message="None yet. After a miss, w says which word you thought it was.",
        )
        self.border_title = "Confused words"
        self.pairs: list[ConfusedPair] = []

    def show_pairs(self, pairs: list[ConfusedPair]) -> None:
        """Display `pairs`."""
        self.pairs = pairs
        self.show_lazy_rows(len(pairs), self._build_row)

    def _build_row(self, index: int) -> TableRow:
        pair = self.pairs[index]
        last_date = format_relative_date(pair.last_date, self.app.learner.today)
        return TableRow([*pair.words, str(pair.count), last_date])
