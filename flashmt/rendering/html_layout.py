"""Layout of HTML as lines of styled text."""

import re
from typing import Any
from urllib.parse import unquote

from rich.cells import cell_len
from selectolax.lexbor import LexborHTMLParser, LexborNode

from flashmt.rendering.css import (
    CssDeclarations,
    apply_css_declarations,
    compute_element_styles,
    find_hiding_properties,
    is_inline_display,
    is_subtree_hidden,
)
from flashmt.rendering.fields import HTML_WHITESPACE_PATTERN, SOUND_TAG_PATTERN, convert_html_to_text
from flashmt.rendering.rendered_card import (
    CLOZE_COLOR,
    PLAIN_STYLE,
    RenderedSide,
    SpeechRequest,
    StyledLine,
    TextStyle,
    get_line_text,
)
from flashmt.text import escape_control_characters

_IGNORED_TAGS = {
    "script",
    "style",
    "template",
    "noscript",
    "title",
    "svg",
    "rp",
    "button",
    "select",
    "-comment",
}
_HEADING_TAGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCK_TAGS = _HEADING_TAGS | {
    *("div", "p", "pre", "blockquote", "center", "ul", "ol", "li", "dl", "dt", "dd", "hr", "tr", "td", "th"),
    *("section", "article", "header", "footer", "main", "aside", "figure", "figcaption", "details"),
}
_STYLE_BY_TAG: dict[str, dict[str, Any]] = {
    **{tag: {"bold": True} for tag in ("b", "strong", "th", "dt", *_HEADING_TAGS)},
    **{tag: {"italic": True} for tag in ("i", "em", "cite", "var")},
    **{tag: {"underline": True} for tag in ("u", "ins")},
    **{tag: {"strike": True} for tag in ("s", "del", "strike")},
    **{tag: {"dim": True} for tag in ("small", "rt")},
    "mark": {"reverse": True},
}
_DIGIT_TRANSLATION_BY_TAG = {
    "sup": str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"),
    "sub": str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋"),
}
_TTS_TAG_PATTERN = re.compile(r"\[anki:tts\b([^\[\]]*)\]")
_LATEX_TAG_PATTERN = re.compile(r"\[/?(?:latex|\$\$?)\]")
_EXTERNAL_URL_PATTERN = re.compile(r"(?:[a-z][a-z0-9+.-]*:)?//|data:", re.I)
_MAX_NESTING_DEPTH = 120
_MAX_TAG_COUNT = 20_000
_MAX_TABLE_WIDTH_CELLS = 72


def render_html(
    source: str, css: str = "", ordinal: int = 0, base_style: TextStyle = PLAIN_STYLE
) -> tuple[RenderedSide, int | None]:
    """Lay out the HTML `source` of one side of a card.

    Args:
        source: An HTML fragment, which may contain Anki's sound, speech and LaTeX tags.
        css: The note type's style sheet.
        ordinal: The card's ordinal, which selects Anki's `.card1`, `.card2`, ... classes.
        base_style: The style of unformatted text.

    Returns:
        The side, and the index of the line at `<hr id=answer>`, or None if there is none.
    """
    if source.count("<") > _MAX_TAG_COUNT:  # Parsing time is quadratic in the nesting depth.
        source = "<".join(source.split("<")[:_MAX_TAG_COUNT]) + " …"
    if "[anki:tts" in source:
        source = _TTS_TAG_PATTERN.sub(r"<anki-tts\1>", source).replace("[/anki:tts]", "</anki-tts>")
    source = _LATEX_TAG_PATTERN.sub(lambda match: "$" * match[0].count("$"), source)
    source = f'<body class="card card{ordinal + 1}">{source}'
    document = LexborHTMLParser(source)
    if "<style" in source:
        css += "".join(style_element.text() for style_element in document.css("style"))
    builder = _LineBuilder(compute_element_styles(document, source, css))
    if document.body is not None:
        builder.render_children(document.body, base_style, 0)
    lines = builder.finish_lines()
    sounds, images = (tuple(dict.fromkeys(names)) for names in (builder.sounds, builder.images))
    return RenderedSide(lines, sounds, images, tuple(builder.speech)), builder.answer_line_index


class _LineBuilder:
    """Traverses a document and collects its lines and media references."""

    def __init__(self, declarations_by_node_id: dict[int, CssDeclarations]) -> None:
        self.declarations_by_node_id = declarations_by_node_id
        self.lines: list[StyledLine] = []
        self.current_line: StyledLine = []
        self.pending_space_style: TextStyle | None = None  # Of a space to insert before the next span.
        self.indent = self.bullet = ""
        self.is_preformatted = False
        self.answer_line_index: int | None = None
        self.sounds: list[str] = []
        self.images: list[str] = []
        self.speech: list[SpeechRequest] = []

    def finish_lines(self) -> list[StyledLine]:
        self.end_line()
        while self.lines and not self.lines[-1]:
            self.lines.pop()
        return self.lines

    def end_line(self, *, keep_empty: bool = False) -> None:
        if get_line_text(self.current_line).strip():
            while not self.current_line[-1][0].strip(" "):
                self.current_line.pop()
            self.lines.append(
                [*self.current_line[:-1], (self.current_line[-1][0].rstrip(" "), self.current_line[-1][1])]
            )
        elif (keep_empty or self.current_line) and self.lines and self.lines[-1]:
            self.lines.append([])  # Consecutive blank lines collapse into one.
        self.current_line = []
        self.pending_space_style = None

    def append_span(self, text: str, text_style: TextStyle) -> None:
        if not self.current_line and (self.indent or self.bullet):
            margin = self.indent[: len(self.indent) - len(self.bullet)] + self.bullet
            self.current_line.append((margin, TextStyle(role=text_style.role)))
            self.bullet = ""
        elif self.current_line and self.pending_space_style is not None:
            self.current_line.append((" ", self.pending_space_style))
        self.current_line.append((escape_control_characters(text).replace("\xa0", " "), text_style))
        self.pending_space_style = None

    def write_text(self, text: str, text_style: TextStyle) -> None:
        if "[sound:" in text:
            self.sounds += SOUND_TAG_PATTERN.findall(text)
            text = SOUND_TAG_PATTERN.sub("", text)
        if self.is_preformatted:
            for line_index, line in enumerate(text.split("\n")):
                if line_index:
                    self.end_line(keep_empty=True)
                self.append_span(line.expandtabs(4), text_style)
            return
        text = HTML_WHITESPACE_PATTERN.sub(" ", text)
        if text.startswith(" "):
            self.pending_space_style = text_style
        if stripped := text.strip(" "):
            self.append_span(stripped, text_style)
            self.pending_space_style = text_style if text.endswith(" ") else None

    def render_children(self, parent: LexborNode, text_style: TextStyle, depth: int) -> None:
        if depth > _MAX_NESTING_DEPTH:
            self.write_text(parent.text(), text_style)
            return
        start = (parent.attributes.get("start") or "") if parent.tag == "ol" else ""
        item_number = int(start[:9]) - 1 if start.isdecimal() else 0
        for node in parent.iter(include_text=True):
            tag = node.tag or "-comment"
            if tag == "-text":
                self.write_text(node.text_content or "", text_style)
            elif tag not in _IGNORED_TAGS:
                item_number += tag == "li"
                self.render_element(
                    node, tag, text_style, depth + 1, f"{item_number}. " if parent.tag == "ol" else "• "
                )

    def render_element(
        self, node: LexborNode, tag: str, text_style: TextStyle, depth: int, bullet: str
    ) -> None:
        attributes = node.attributes
        declarations = self.declarations_by_node_id.get(node.mem_id, {})
        if attributes.get("id") == "answer" and self.answer_line_index is None:
            self.end_line()
            self.answer_line_index = len(self.lines)
        if self.skip_hidden_element(node, declarations):
            return
        if declarations and (hiding_properties := find_hiding_properties(declarations, frozenset())):
            self.render_visible_descendants(node, hiding_properties, text_style, depth)
            return
        if tag in _STYLE_BY_TAG:
            text_style = text_style._replace(**_STYLE_BY_TAG[tag])
        if tag == "font":
            text_style = text_style._replace(color=(attributes.get("color") or text_style.color).lower())
        text_style = apply_css_declarations(text_style, declarations)
        if attributes.get("class") == "cloze":
            text_style = text_style._replace(bold=True, color=CLOZE_COLOR)

        display = declarations.get("display", "revert")
        if display in ("revert", "inherit"):
            display = "block" if tag in _BLOCK_TAGS else "inline"
        is_block = not is_inline_display(display) and tag != "rt"
        if is_block:
            self.end_line()
        self.render_element_content(node, tag, text_style, depth, bullet)
        if is_block:
            self.end_line(keep_empty=tag == "hr" and attributes.get("id") != "answer")
        elif display.startswith("inline-") or tag in _BLOCK_TAGS:
            # Adjacent inline boxes are separated by a margin.
            self.pending_space_style = PLAIN_STYLE._replace(role=text_style.role)

    def skip_hidden_element(self, node: LexborNode, declarations: CssDeclarations) -> bool:
        """Return whether `node` and its subtree are hidden, and if so collect their sounds, as Anki does."""
        is_hidden = is_subtree_hidden(declarations) or (
            "display" not in declarations and "hidden" in node.attributes
        )
        if is_hidden:
            self.sounds += SOUND_TAG_PATTERN.findall(node.text())
        return is_hidden

    def render_visible_descendants(
        self, parent: LexborNode, hiding_properties: frozenset[str], text_style: TextStyle, depth: int
    ) -> None:
        """Render the descendants of `parent` that override all of its inherited `hiding_properties`."""
        for node in parent.iter(include_text=True):
            tag = node.tag or "-comment"
            if tag == "-text" or depth > _MAX_NESTING_DEPTH:
                self.sounds += SOUND_TAG_PATTERN.findall(node.text())
                continue
            declarations = self.declarations_by_node_id.get(node.mem_id, {})
            if tag in _IGNORED_TAGS or self.skip_hidden_element(node, declarations):
                continue
            properties = find_hiding_properties(declarations, hiding_properties)
            if not properties or (tag == "img" and "visibility" not in properties and not declarations):
                self.render_element(node, tag, text_style, depth + 1, "• ")
            else:
                self.render_visible_descendants(node, properties, text_style, depth + 1)

    def render_element_content(
        self, node: LexborNode, tag: str, text_style: TextStyle, depth: int, bullet: str
    ) -> None:
        match tag:
            case "br":
                self.end_line(keep_empty=True)
            case "img" | "audio" | "video" | "source":
                name = node.attributes.get("src")
                if name and not _EXTERNAL_URL_PATTERN.match(name):
                    (self.images if tag == "img" else self.sounds).append(unquote(name))
                self.render_children(node, text_style, depth)
            case "anki-tts":
                source = SOUND_TAG_PATTERN.sub("", convert_html_to_text(node.html or ""))
                if speech_text := HTML_WHITESPACE_PATTERN.sub(" ", source).strip():
                    self.speech.append(
                        SpeechRequest(
                            escape_control_characters(speech_text), node.attributes.get("lang") or ""
                        )
                    )
            case "rt" if reading := node.text().strip():
                self.write_text(f"({reading})", text_style)
            case "sup" | "sub" if re.fullmatch(r"[0-9+-]+", node.text()):
                self.write_text(node.text().translate(_DIGIT_TRANSLATION_BY_TAG[tag]), text_style)
            case "li" | "dd" | "blockquote":
                outer_indent = self.indent
                self.bullet = bullet if tag == "li" else ""
                self.indent += " " * max(len(self.bullet), 2)
                self.render_children(node, text_style, depth)
                self.indent = outer_indent
                self.bullet = ""
            case "pre":
                was_preformatted = self.is_preformatted
                self.is_preformatted = True
                self.render_children(node, text_style, depth)
                self.is_preformatted = was_preformatted
            case "details" if "open" not in node.attributes and text_style.role == "text":
                self.render_hint(node, text_style, depth)
            case "table":
                self.render_table(node, text_style, depth)
            case _:
                self.render_children(node, text_style, depth)

    def render_hint(self, node: LexborNode, text_style: TextStyle, depth: int) -> None:
        summary = node.css_first("summary")
        label = summary.text().strip() if summary is not None else ""
        if summary is not None:
            summary.decompose()
        self.write_text(f"[{label or 'hint'}]", TextStyle(dim=True, underline=True, role="hint label"))
        sound_count = len(self.sounds)
        image_count = len(self.images)
        self.end_line()
        self.render_children(node, text_style._replace(role="hint"), depth)
        del self.sounds[sound_count:], self.images[image_count:]

    def render_table(self, node: LexborNode, text_style: TextStyle, depth: int) -> None:
        """Align the columns if they fit. A wider table, usually page layout, is output cell by cell."""
        rows = [row for part in node.iter() for row in part.iter() if row.tag == "tr"]
        grid = [[self.render_cell(cell, text_style, depth) for cell in row.iter()] for row in rows]
        widths: dict[int, int] = {}
        for cells in grid:
            for column, lines in enumerate(cells):
                widths[column] = max(
                    [widths.get(column, 0), *(cell_len(get_line_text(line)) for line in lines)]
                )
        self.end_line()
        if sum(widths.values()) + 3 * (len(widths) - 1) > _MAX_TABLE_WIDTH_CELLS:
            self.lines += [line for cells in grid for lines in cells for line in lines]
            return
        border_style = TextStyle(dim=True, role=text_style.role)
        for cells in grid:
            for line_index in range(max(map(len, cells), default=0)):
                line: StyledLine = []
                for column, lines in enumerate(cells):
                    if widths[column]:
                        spans = lines[line_index] if line_index < len(lines) else []
                        padding = " " * (widths[column] - cell_len(get_line_text(spans)))
                        line += [*spans, (padding, border_style), (" │ ", border_style)]
                self.lines.append(line[:-2])

    def render_cell(self, node: LexborNode, text_style: TextStyle, depth: int) -> list[StyledLine]:
        cell_builder = _LineBuilder(self.declarations_by_node_id)
        cell_builder.sounds = self.sounds
        cell_builder.images = self.images
        cell_builder.speech = self.speech
        if node.tag in ("td", "th"):
            cell_builder.render_element(node, node.tag, text_style, depth + 3, "")
        return cell_builder.finish_lines()
