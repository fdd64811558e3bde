"""The subset of CSS that affects a terminal: visibility, line breaks and emphasis."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from flashmt.rendering.rendered_card import TextStyle

type CssDeclarations = dict[str, str]

_SUPPORTED_PROPERTIES = {
    "color",
    "display",
    "font-size",
    "font-style",
    "font-weight",
    "opacity",
    "text-decoration",
    "visibility",
}
_CSS_COMMENT_PATTERN = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_IMPORTANT_PATTERN = re.compile(r"!\s*important")
_SELECTOR_TOKEN_PATTERN = re.compile(r"\[[^\[\]]*\]|[.#:]?[\w-]+\(?|[(),]")
_SELECTOR_LIST_FUNCTIONS = (":is(", ":not(", ":has(")
_ZERO_PATTERN = re.compile(r"(?:0+\.?0*|\.0+)(?:%|[a-z]*)")
_TRANSPARENT_PATTERN = re.compile(
    r"transparent|#\w{3}0|#\w{6}00|(?:rgb|hsl)a?\((?:(?:[^,]*,){3}|[^/]*/) *0[.0%]* *\)"
)
_RELATIVE_SIZE_PATTERN = re.compile(r"[\d.]+(?:%|em|ex|ch)|smaller|larger")
_INHERITING_VALUES = ("inherit", "unset", "revert", "currentcolor")
_INLINE_DISPLAY_PREFIXES = ("inline", "ruby", "contents", "initial", "unset")

type _Specificity = tuple[int, int, int]
"""The numbers of ids, of classes, attributes and pseudo-classes, and of element names in a selector."""


class _CssRule(NamedTuple):
    selector: str
    specificity: _Specificity
    required_names: list[str]
    """The classes and ids that a document must contain for the selector to match."""
    declarations: CssDeclarations
    important_declarations: CssDeclarations


def compute_element_styles(document: LexborHTMLParser, source: str, css: str) -> dict[int, CssDeclarations]:
    """Return the cascaded declarations of each element of `document`, by its `mem_id`.

    They come from the style sheet `css` and from `style` attributes. `source` is the document's HTML, used
    to skip the rules that cannot match.
    """
    normal: dict[int, CssDeclarations] = {}
    important: dict[int, CssDeclarations] = {}

    def add_declarations(node_id: int, values: CssDeclarations, important_values: CssDeclarations) -> None:
        normal.setdefault(node_id, {}).update(values)
        if important_values:
            important.setdefault(node_id, {}).update(important_values)

    for rule in _parse_stylesheet(css):
        if all(name in source for name in rule.required_names):
            try:
                matches = document.css(rule.selector)
            except SelectolaxError:
                continue  # Browsers also ignore unsupported selectors.
            for node in matches:
                add_declarations(node.mem_id, rule.declarations, rule.important_declarations)
    if "style" in source.lower():
        for node in document.css("[style]"):
            add_declarations(node.mem_id, *_parse_declarations(node.attributes.get("style") or ""))
    for node_id, values in important.items():
        normal[node_id].update(values)
    return normal


def is_subtree_hidden(declarations: CssDeclarations) -> bool:
    """Return whether `declarations` hide an element in a way that its descendants cannot override."""
    opacity = declarations.get("opacity")
    return declarations.get("display") == "none" or bool(opacity and _ZERO_PATTERN.fullmatch(opacity))


def find_hiding_properties(declarations: CssDeclarations, inherited: frozenset[str]) -> frozenset[str]:
    """Return the inheritable properties that hide an element's text. `inherited` has those of its parent."""
    names = set(inherited)
    for name, value in declarations.items():
        if value in _INHERITING_VALUES:
            continue
        match name:
            case "visibility":
                is_hiding = value in ("hidden", "collapse")
            case "color":
                is_hiding = bool(_TRANSPARENT_PATTERN.fullmatch(value))
            case "font-size":
                is_hiding = bool(
                    _ZERO_PATTERN.fullmatch(value)
                    or (name in names and _RELATIVE_SIZE_PATTERN.fullmatch(value))
                )
            case _:
                continue
        names = names | {name} if is_hiding else names - {name}
    return frozenset(names)


def is_inline_display(display: str) -> bool:
    """Return whether an element with this value of `display` continues the current line."""
    return display.startswith(_INLINE_DISPLAY_PREFIXES)


def apply_css_declarations(text_style: TextStyle, declarations: CssDeclarations) -> TextStyle:
    """Return `text_style` with the emphasis and colour of `declarations` applied."""
    if weight := declarations.get("font-weight"):
        text_style = text_style._replace(bold=weight in ("bold", "bolder", "600", "700", "800", "900"))
    if font_style := declarations.get("font-style"):
        text_style = text_style._replace(italic=font_style != "normal")
    if decoration := declarations.get("text-decoration"):
        text_style = text_style._replace(
            underline="underline" in decoration, strike="line-through" in decoration
        )
    color = declarations.get("color", "")
    return (
        text_style._replace(color=color)
        if color and not color.startswith(("var(", "inherit"))
        else text_style
    )


@lru_cache(maxsize=64)
def _parse_stylesheet(css: str) -> list[_CssRule]:
    """Return the rules outside at-rules such as `@media`, in order of increasing specificity."""
    rules = []
    depth = 0
    start = 0
    selectors = ""
    css = _CSS_COMMENT_PATTERN.sub("", css)
    for brace in re.finditer("[{}]", css):
        text = css[start : brace.start()]
        start = brace.end()
        if brace[0] == "{":
            depth += 1
            selectors = text.rpartition(";")[2].strip()
            continue
        if (
            depth == 1
            and selectors
            and not selectors.startswith("@")
            and any(declarations := _parse_declarations(text))
        ):
            rules += [
                _CssRule(*selector, *declarations)
                for selector in _parse_selector_list(selectors)
                if "::" not in selector[0] and selector[0] not in ("", ".card", "body", "html", "*")
            ]
        depth = max(depth - 1, 0)
        selectors = ""
    return sorted(rules, key=lambda rule: rule.specificity)


def _parse_declarations(source: str) -> tuple[CssDeclarations, CssDeclarations]:
    """Return the normal and the `!important` supported properties of a declaration block, in lower case."""
    normal: CssDeclarations = {}
    important: CssDeclarations = {}
    for declaration in source.lower().split(";"):
        name, _, value = map(str.strip, declaration.partition(":"))
        value, is_important = _IMPORTANT_PATTERN.subn("", value)
        if name in _SUPPORTED_PROPERTIES and value:
            (important if is_important else normal)[name] = value.strip()
    return normal, important


def _parse_selector_list(source: str) -> Iterator[tuple[str, _Specificity, list[str]]]:
    """Yield the text, the specificity and the required names of each comma-separated selector."""
    # For each open parenthesis: its function, the enclosing specificity, and the largest of its arguments.
    stack: list[tuple[str, _Specificity, _Specificity]] = []
    zero = specificity = (0, 0, 0)
    required_names: list[str] = []
    start = 0
    for match in _SELECTOR_TOKEN_PATTERN.finditer(source + ","):
        token = match[0]
        if token.endswith("("):
            stack.append((token.lower(), specificity, zero))
            specificity = zero
        elif token in ",)" and stack:
            function, outer, largest = stack.pop()
            largest = max(largest, specificity)
            if token == ",":
                stack.append((function, outer, largest))
                specificity = zero
            elif function in _SELECTOR_LIST_FUNCTIONS:
                specificity = _add_specificities(outer, largest)
            else:
                specificity = _add_specificities(outer, (0, function != ":where(", 0))
        elif token == ",":
            yield source[start : match.start()].strip(), specificity, required_names
            start, specificity, required_names = match.end(), zero, []
        else:
            increment = token[0] == "#", token[0] in ".:[", token[0] not in "#.:["
            specificity = _add_specificities(specificity, increment)
            if token[0] in ".#" and not stack:
                required_names.append(token[1:])


def _add_specificities(left: _Specificity, right: _Specificity) -> _Specificity:
    return left[0] + right[0], left[1] + right[1], left[2] + right[2]
