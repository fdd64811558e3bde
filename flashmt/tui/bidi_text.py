"""Renders untrusted text for display: without markup or control characters, and in visual order."""

import os
import re
import unicodedata
from functools import cache
from itertools import accumulate
from typing import Any

from rich.text import Text
from textual.content import Content
lazy from arabic_reshaper import ArabicReshaper
lazy from bidi import algorithm
lazy from bidi.algorithm import get_base_level

from flashmt.text import escape_control_characters, split_graphemes

_RIGHT_TO_LEFT_PATTERN = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_SUPPORTED_BIDI_CLASSES = {"L", "R", "AL", "EN", "ES", "ET", "AN", "CS", "WS", "ON"}
_BIDI_TERMINAL_VARIABLES = ("VTE_VERSION", "KONSOLE_VERSION", "MLTERM", "KITTY_WINDOW_ID")


class BidiRenderer:
    """Applies the Unicode bidirectional algorithm and Arabic shaping, which most terminals lack.

    Args:
        mode: The value of `Settings.right_to_left`.
    """

    def __init__(self, mode: str) -> None:
        self._should_reorder = mode == "flashmt" or (mode == "auto" and not _terminal_supports_bidi())

    def reorder_line(self, line: Text, paragraph: str = "") -> Text:
        """Return `line` in visual order, with the base direction of the `paragraph` it was wrapped from."""
        if not (self._should_reorder and _RIGHT_TO_LEFT_PATTERN.search(line.plain)):
            return line
        graphemes = split_graphemes(line.plain)
        shaped_graphemes = split_graphemes(_get_arabic_reshaper().reshape(line.plain))
        if len(shaped_graphemes) != len(graphemes):
            shaped_graphemes = graphemes
        segments = line.divide([*accumulate(map(len, graphemes[:-1]))])
        for segment, grapheme in zip(segments, shaped_graphemes, strict=False):
            segment.plain = grapheme
        ordered_segments = []
        for index, mirrored in _compute_visual_order(graphemes, get_base_level(paragraph or line.plain)):
            if mirrored:
                segments[index].plain = mirrored + segments[index].plain[1:]
            ordered_segments.append(segments[index])
        return Text().join(ordered_segments)

    def render_cell(self, text: str, width: int, style: str = "") -> Text:
        """Render `text` on one line, truncated with an ellipsis to `width` cells."""
        escaped_text = escape_control_characters(text[: 8 * width])
        line = Text(escaped_text.replace("\n", " ").replace("\t", " "), style)
        line.truncate(width, overflow="ellipsis")
        visual_line = self.reorder_line(line)
        if visual_line is not line:
            # Shaping removes zero-width joiners, after which Rich counts the next character's width.
            visual_line.truncate(width, overflow="ellipsis")
        return visual_line

    def render_label(self, text: str) -> Content:
        """Render a title, message or option. Its base direction is always left to right."""
        lines = escape_control_characters(text).split("\n")
        return Content("\n".join(self.reorder_line(Text(line), "L").plain for line in lines))


def _terminal_supports_bidi() -> bool:
    is_apple_terminal = os.environ.get("TERM_PROGRAM") == "Apple_Terminal"
    return is_apple_terminal or any(name in os.environ for name in _BIDI_TERMINAL_VARIABLES)


@cache
def _get_arabic_reshaper() -> Any:
    return ArabicReshaper({"delete_harakat": False, "support_ligatures": False})


def _compute_visual_order(graphemes: list[str], base_level: int) -> list[tuple[int, str]]:
    """Return, from left to right, each grapheme's index and its mirrored character ("" if unmirrored).

    This runs the steps of `bidi.get_display`, whose string result would lose styles and combining marks.
    """
    base_characters = [
        grapheme[0] if unicodedata.bidirectional(grapheme[0]) in _SUPPORTED_BIDI_CLASSES else "*"
        for grapheme in graphemes
    ]
    storage = algorithm.get_empty_storage() | {"base_level": base_level, "base_dir": "LR"[base_level]}
    algorithm.get_embedding_levels("".join(base_characters), storage)
    for index, entry in enumerate(storage["chars"]):
        entry["index"] = index
    algorithm.explicit_embed_and_overrides(storage)
    algorithm.resolve_weak_types(storage)
    algorithm.resolve_neutral_types(storage, False)
    algorithm.resolve_implicit_levels(storage, False)
    algorithm.reorder_resolved_levels(storage, False)
    algorithm.apply_mirroring(storage, False)
    return [
        (entry["index"], "" if entry["ch"] == base_characters[entry["index"]] else entry["ch"])
        for entry in storage["chars"]
    ]
