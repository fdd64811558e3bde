"""Displays an image with the best graphics protocol that the terminal supports."""

import logging
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from textual.app import SuspendNotSupported
from textual.containers import Container
from textual.widget import Widget
lazy from PIL import Image as PillowImage
lazy from textual_image.widget import Image as ImageWidget

_MAX_IMAGE_SIZE_PIXELS = (1200, 800)


class ImageView(Container):
    """A container for at most one image."""

    _path: Path | None = None

    def show_image(self, path: Path | None) -> None:
        """Display the image at `path`. Hide the container if `path` is None or cannot be decoded."""
        if path != self._path:
            self._path = path
            self.remove_children()
            widget = self._load_image_widget(path) if path else None
            self.display = widget is not None
            if widget:
                self.mount(widget)

    def _load_image_widget(self, path: Path) -> Widget | None:
        try:
            with PillowImage.open(path) as source_image:
                source_image.thumbnail(_MAX_IMAGE_SIZE_PIXELS)
                image = source_image.convert("RGBA")
        except OSError, ValueError, SyntaxError, PillowImage.DecompressionBombError:
            return None  # The file can still be opened in the system's viewer.
        if "textual_image.widget" not in sys.modules:
            # The import queries the terminal's capabilities, and Textual must not consume the reply.
            logging.getLogger("textual_image").addHandler(logging.NullHandler())
            with suppress(SuspendNotSupported), self.app.suspend():
                import_module("textual_image.widget")
        # Black on a transparent background would be invisible in a dark theme.
        background = PillowImage.new("RGBA", image.size, "white")
        return ImageWidget(PillowImage.alpha_composite(background, image).convert("RGB"))
