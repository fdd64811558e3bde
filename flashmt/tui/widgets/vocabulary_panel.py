"""The panel that displays the vocabulary size by frequency band."""

from textual.content import Content
from textual.widgets import Label

from flashmt.study.vocabulary import FrequencyBand, VocabularySize

_BAR_WIDTH = 24


class VocabularyPanel(Label):
    """For each language, the total and a bar for each band. It is hidden without a language."""

    DEFAULT_CSS = "VocabularyPanel { width: 100%; padding: 0 1; }"

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.border_title = "Vocabulary"
        self.border_subtitle = "by frequency rank, with 90% intervals"
        self.display = False

    def show_sizes(self, sizes: list[VocabularySize]) -> None:
        """Display `sizes`."""
        paragraphs = (
            Content("\n").join([Content.styled(str(size), "bold"), *map(_format_band, size.bands)])
            for size in sizes
        )
        self.update(Content("\n\n").join(paragraphs))
        self.display = bool(sizes)


def _format_band(band: FrequencyBand) -> Content:
    filled_width = round(_BAR_WIDTH * band.known.mean / band.word_count)
    return Content.assemble(
        (f"{band.label:>12}  ", "$foreground-muted"),
        ("█" * filled_width, "$primary"),
        ("░" * (_BAR_WIDTH - filled_width), "$foreground-muted"),
        f" {band.known.mean / band.word_count:>4.0%}  {band.known.format_count()}",
    )
