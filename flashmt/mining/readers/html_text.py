"""The running text of HTML and XHTML documents."""

import codecs
import re
from contextlib import suppress
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser

from flashmt.errors import FlashmtError
from flashmt.formats.encoding import decode_text

_CHARSET_PATTERN = re.compile(rb"""<(?:\?xml|meta)\b[^<>]*?(?:encoding|charset) ?= ?["']?([\w-]+)""", re.I)
_MAX_DECLARATION_OFFSET = 2048
# An HTML parser reads XHTML's <title/> as an open tag, which swallows the rest of the document.
_SELF_CLOSING_TAG_PATTERN = re.compile(r"<(?!br\b)([a-zA-Z][\w:-]*+)([^<>]*)/>")
_HIDDEN_SELECTOR = (
    "script, style, template, noscript, svg, math, nav, button, select, textarea, rt, rp, code, [hidden], "
    "body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo], [role=doc-noteref], "
    r"[epub\:type~=noteref], [epub\:type~=pagebreak], sup > a, a > sup, .pagenum, .pg-boilerplate"
)
_BLOCK_SELECTOR = (
    "p, div, h1, h2, h3, h4, h5, h6, li, dt, dd, td, th, blockquote, pre, section, article, aside, header, "
    "footer, figcaption, caption, address, summary, hr"
)
_CONTAINER_TAG_PATTERN = re.compile(r"<(/?)(?:div|section|article|blockquote|table|ul|ol|dl|span)\b", re.I)
_MAX_NESTING_DEPTH = 5000  # Parsing time is quadratic in the depth.
_PARAGRAPH_SEPARATOR = "\u2029"
_LINE_SEPARATOR = "\u2028"


def decode_html(data: bytes, encoding: str | None = None) -> str:
    """Decode `data` with `encoding`, or else as UTF-8, as the document declares, or as detected."""
    if not encoding and (match := _CHARSET_PATTERN.search(data[:_MAX_DECLARATION_OFFSET])):
        # A page that was saved as UTF-8 often keeps its old declaration.
        for name in ("utf-8", match[1].decode()):
            with suppress(LookupError, UnicodeError):
                # The HTML standard reads Latin-1 as its superset.
                return data.decode("cp1252" if codecs.lookup(name).name == "iso8859-1" else name)
    return decode_text(data, encoding, rejects_ambiguous=False)[0]


def extract_html_text(document: str) -> tuple[str, str | None]:
    """Return the text of `document`, with a blank line between blocks, and its declared language."""
    document = _SELF_CLOSING_TAG_PATTERN.sub(r"<\1\2></\1>", document)
    depths = accumulate(-1 if slash else 1 for slash in _CONTAINER_TAG_PATTERN.findall(document))
    if max(depths, default=0) > _MAX_NESTING_DEPTH:
        raise FlashmtError(f"The HTML is damaged: its elements are nested over {_MAX_NESTING_DEPTH:,} deep.")
    tree = LexborHTMLParser(document)
    attributes = tree.root.attributes if tree.root else {}
    language = attributes.get("lang") or attributes.get("xml:lang")
    main_nodes = tree.css("main")
    if (root := main_nodes[0] if len(main_nodes) == 1 else tree.body) is None:
        return "", language
    for node in reversed(root.css(_HIDDEN_SELECTOR)):  # Descendants are removed before their ancestors.
        node.decompose()
    for node in root.css(_BLOCK_SELECTOR):
        node.insert_before(_PARAGRAPH_SEPARATOR)
        node.insert_after(_PARAGRAPH_SEPARATOR)
    for node in root.css("br"):
        node.insert_before(_LINE_SEPARATOR)
    text = re.sub(r"[ \t\r\n]+", " ", root.text())
    return text.replace(_PARAGRAPH_SEPARATOR, "\n\n").replace(_LINE_SEPARATOR, "\n"), language
