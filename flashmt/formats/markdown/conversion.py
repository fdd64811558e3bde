"""Conversion between Markdown text and HTML note fields."""

import re
from functools import cache
from html import escape

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token
lazy from mdit_py_plugins.dollarmath import dollarmath_plugin

from flashmt.rendering.fields import FIELD_SEPARATOR

CODE_SPAN_REGEX = r"(?<!`)(?P<ticks>`{1,9}+)(?!`)(?s:.*?)(?<!`)(?P=ticks)(?!`)"
"""Matches a code span. As the first alternative of a pattern, it excludes code from the others."""

_MARKUP_CHARACTER_PATTERN = re.compile(r"[\\`*_\[<>&~|\n\x1f]")
_DISPLAY_MATH_PATTERN = re.compile(
    rf"\\.|{CODE_SPAN_REGEX}|^~~~(?s:.*?)(?:^~~~|\Z)|(?P<math>\$\$(?s:.+?)\$\$)", re.M
)
_ASCII_PUNCTUATION_PATTERN = re.compile(r"[!-/:-@\[-`{-~]")
_EMBED_PATTERN = re.compile(r"!\[\[([^\[\]|]+?)(?:\\?\|[^\[\]]*)?\]\]")
_WIKILINK_PATTERN = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]+)\]\]")
# Unicode noncharacters distinguish the delimiters of `mark_deletion` from the same characters in the text.
_HINT_DELIMITER = ":\ufdd1:"
_ENTITY_MARKER = "\ufdd3"
_CLOZE_DELIMITER_ENTITY_PATTERN = re.compile(r"&(?=#(?:58|125);)")
_MARKED_DELETION_PATTERN = re.compile("\\{\\{c(\\d+)\ufdd0::([^\ufdd0\ufdd2]*)\\}\ufdd2\\}")
_CLOZE_DELIMITER_CHARACTER_PATTERN = re.compile(r":(?=:)|(?<=:):|\}(?=\}|\Z)")
_ESCAPE_PATTERN = re.compile(r"(?P<tag><[^<>]*>)|[\\`*_\[\]~|$]|^[-+#]|(?<=\d)[.)](?= |$)")
_LINE_BREAK_OR_TAB_PATTERN = re.compile(r"[\r\n\t]+")
_AUDIO_IMG_TAG_PATTERN = re.compile(r'<img src="([^"]+\.(?:mp3|ogg|opus|wav|m4a|flac))"[^<>]*>')
_START_TAG_PATTERN = re.compile(r"<(?!(?:br|hr|wbr|img|source)\b)([\w-]+)>", re.I)


def convert_markdown_to_html(text: str) -> str:
    """Convert `text` to a field. A single line is parsed inline, so `3. Oktober` and `- ar` are not lists."""
    text = text.strip()
    if not _MARKUP_CHARACTER_PATTERN.search(text):
        return text
    if "$$" in text:
        text = _DISPLAY_MATH_PATTERN.sub(_escape_display_math, text)
    if "&#" in text and "{{c" in text:  # Decoding these entities would end a deletion.
        text = _CLOZE_DELIMITER_ENTITY_PATTERN.sub(f"&{_ENTITY_MARKER}", text)
    render = _get_parser().render if "\n" in text else _get_parser().renderInline
    html: str = render(text.replace(FIELD_SEPARATOR, " "), {"lowercase_source": text.lower()}).strip()
    if "<pre>" not in html:
        html = html.replace("</p>\n<p>", "<br><br>").replace("<br>\n", "<br>")
    if html.startswith("<p>") and html.endswith("</p>") and html.count("<p>") == 1:
        html = html.removeprefix("<p>").removesuffix("</p>")
    html = _AUDIO_IMG_TAG_PATTERN.sub(r'<audio src="\1"></audio>', html)
    html = html.replace(f"&amp;{_ENTITY_MARKER}", "&").replace(f"&{_ENTITY_MARKER}", "&")
    return html.replace("&quot;", '"').replace("\xa0", "&nbsp;").replace("\t", "&#9;")


def convert_wiki_markdown_to_html(text: str) -> str:
    """Convert `text`, which can have the `[[links]]` and `![[embeds]]` of Obsidian and Logseq, to a field."""
    if "[[" in text:
        text = _WIKILINK_PATTERN.sub(r"\1", _EMBED_PATTERN.sub(r"![](<\1>)", text))
    return convert_markdown_to_html(text)


def mark_deletion(number: int, text: str, hint: str = "") -> str:
    """Return Markdown for a cloze deletion. Pass the converted field to `resolve_marked_deletions`."""
    return f"{{{{c{number}\ufdd0::{text}{hint and _HINT_DELIMITER + hint}}}\ufdd2}}"


def resolve_marked_deletions(field: str) -> str:
    """Convert the marked deletions in `field` to Anki's syntax, escaping `::` and `}}` in their content."""

    def format_deletion(match: re.Match[str]) -> str:
        parts = (
            _CLOZE_DELIMITER_CHARACTER_PATTERN.sub(lambda character: f"&#{ord(character[0])};", part)
            for part in match[2].split(_HINT_DELIMITER)
        )
        return f"{{{{c{match[1]}::{'::'.join(parts)}}}}}"

    return _MARKED_DELETION_PATTERN.sub(format_deletion, field)


def convert_html_to_markdown_line(field: str) -> str:
    """Convert `field` to one line of Markdown, so that it cannot start another card. Keep its tags."""
    line = _LINE_BREAK_OR_TAB_PATTERN.sub(" ", field).strip()
    return _ESCAPE_PATTERN.sub(lambda match: match["tag"] or "\\" + match[0], line)


def _escape_display_math(match: re.Match[str]) -> str:
    """Escape a `$$` block, so that its backslashes, underscores and asterisks are rendered as written."""
    if not match["math"]:
        return match[0]
    lines = filter(None, map(str.strip, match["math"].split("\n")))
    return _ASCII_PUNCTUATION_PATTERN.sub(r"\\\g<0>", "\n".join(lines))


@cache
def _get_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"breaks": True, "xhtmlOut": False})
    parser.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False)
    parser.add_render_rule("math_inline", _render_inline_math)
    parser.add_render_rule("html_inline", _render_inline_html)
    return parser.enable(["table", "strikethrough"]).disable(["html_block", "reference", "math_block"])


def _render_inline_math(renderer: object, tokens: list[Token], index: int, *_: object) -> str:
    return escape(f"${tokens[index].content}$", quote=False)


def _render_inline_html(
    renderer: object, tokens: list[Token], index: int, options: object, env: dict[str, str]
) -> str:
    """Render a tag. A start tag with no end tag, as in `give <somebody> a hand`, is escaped as text."""
    tag = tokens[index].content
    start_tag = _START_TAG_PATTERN.fullmatch(tag)
    return escape(tag) if start_tag and f"</{start_tag[1].lower()}>" not in env["lowercase_source"] else tag
