"""Anki's card templates: fields, conditionals and filters, expanded to HTML."""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from flashmt.rendering.cloze import build_cloze_answer, find_cloze_numbers, list_cloze_deletions, render_cloze
from flashmt.rendering.fields import convert_html_to_text, convert_text_to_html, is_empty_field

_ALTERNATE_DELIMITER_DIRECTIVE = "{{=<% %>=}}"
_HTML_COMMENT_PATTERN = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_SCRIPT_ELEMENT_PATTERN = re.compile(r"<script\b.*?(?:</script>|\Z)", re.S | re.I)
_CONDITIONAL_TAG_PATTERN = re.compile(r"\{\{ *[#^/][^{}]*\}\}")
_TEMPLATE_TAG_PATTERN = re.compile(r"\{\{\{?((?:(?!\{\{).)*?)\}\}", re.S)
_ALTERNATE_TEMPLATE_TAG_PATTERN = re.compile(r"<%((?:(?!<%).)*?)%>", re.S)
_FURIGANA_PATTERN = re.compile(r" ?(?<![^ >\]])([^ >\[\]]+)\[([^\[\]]+)\]")
_CLOZE_CONDITION_PATTERN = re.compile(r"c\d+")
_MAX_NESTING_DEPTH = 100
_MAX_SCRIPT_CHARACTERS = 100_000


class TemplateError(ValueError):
    """A template cannot be rendered. The message completes the phrase "its template ..."."""


class FieldReference(NamedTuple):
    """A `{{filter:Field}}` tag."""

    name: str
    filters: tuple[str, ...]
    """In order of application."""


class ConditionalSection(NamedTuple):
    """A `{{#Field}}` section, or a negated `{{^Field}}` section."""

    name: str
    is_negated: bool
    children: list[TemplateNode]


type TemplateNode = str | FieldReference | ConditionalSection


@lru_cache(maxsize=512)
def parse_template(template: str) -> list[TemplateNode]:
    """Parse `template` into nodes, omitting HTML comments and scripts.

    Raises:
        TemplateError: If its conditionals are unbalanced or nested too deeply.
    """
    tag_pattern = (
        _ALTERNATE_TEMPLATE_TAG_PATTERN
        if template.lstrip().startswith(_ALTERNATE_DELIMITER_DIRECTIVE)
        else _TEMPLATE_TAG_PATTERN
    )
    template = template.replace(_ALTERNATE_DELIMITER_DIRECTIVE, "")
    # A conditional may open inside a script and close outside it.
    template = _SCRIPT_ELEMENT_PATTERN.sub(
        lambda script: "".join(_CONDITIONAL_TAG_PATTERN.findall(script[0])),
        _HTML_COMMENT_PATTERN.sub("", template),
    )
    stack = [ConditionalSection("", False, [])]
    for index, token in enumerate(tag_pattern.split(template)):
        tag = token.strip()
        if index % 2 == 0:
            stack[-1].children.append(token)
        elif tag.startswith(("#", "^")):
            section = ConditionalSection(tag[1:].strip(), tag[0] == "^", [])
            stack[-1].children.append(section)
            stack.append(section)
            if len(stack) > _MAX_NESTING_DEPTH:
                raise TemplateError(f"nests conditionals more than {_MAX_NESTING_DEPTH} deep")
        elif tag.startswith("/"):
            if len(stack) == 1 or stack.pop().name != tag[1:].strip():
                raise TemplateError(f"has a stray {{{{{tag}}}}}")
        else:
            name, *filters = reversed(tag.split(":"))
            stack[-1].children.append(FieldReference(name.strip(), tuple(filters)))
    if len(stack) > 1:
        raise TemplateError(f"never closes {{{{#{stack[-1].name}}}}}")
    return stack[0].children


@lru_cache(maxsize=512)
def exceeds_script_limit(front: str, back: str) -> bool:
    """Return whether the templates' scripts are so long that they presumably generate the card's content."""
    return sum(map(len, _SCRIPT_ELEMENT_PATTERN.findall(front + back))) > _MAX_SCRIPT_CHARACTERS


def iter_field_references(
    nodes: list[TemplateNode], values: Mapping[str, str] | None = None
) -> Iterator[FieldReference]:
    """Yield the field references that are shown for `values`, or all of them if `values` is None."""
    for node in nodes:
        if isinstance(node, FieldReference):
            yield node
        elif isinstance(node, ConditionalSection) and (values is None or _evaluate_condition(node, values)):
            yield from iter_field_references(node.children, values)


def _evaluate_condition(section: ConditionalSection, values: Mapping[str, str]) -> bool:
    return is_empty_field(values.get(section.name, "")) == section.is_negated


@dataclass
class TemplateExpander:
    """Expands the template of one side of one card, and records its typed answer and the fields used."""

    values: Mapping[str, str]
    cloze_number: int
    is_front: bool
    typed_answer: str | None = None
    ignores_diacritics: bool = False
    used_field_names: list[str] = field(default_factory=list)
    """The names of the non-empty fields used, in order."""

    def expand_nodes(self, nodes: list[TemplateNode]) -> str:
        """Return the HTML of `nodes`. Raises `TemplateError` for an unknown field."""
        fragments = []
        for node in nodes:
            if isinstance(node, str):
                fragments.append(node)
            elif (
                node.name
                and node.name not in self.values
                and not _CLOZE_CONDITION_PATTERN.fullmatch(node.name)
            ):
                raise TemplateError(f"names a field “{node.name}” that the note does not have")
            elif isinstance(node, FieldReference):
                fragments.append(self._expand_field(node))
            elif _evaluate_condition(node, self.values):
                fragments.append(self.expand_nodes(node.children))
        return "".join(fragments)

    def _expand_field(self, reference: FieldReference) -> str:
        text = self.values.get(reference.name, "")
        if "type" in reference.filters:
            if "cloze" in reference.filters:
                text = build_cloze_answer([text], self.cloze_number)
            self.typed_answer = text
            self.ignores_diacritics = "nc" in reference.filters
            return "" if self.is_front else f"<div>{text}</div>"
        for name in reference.filters:
            text = self._apply_filter(name, text, reference.name)
        if not is_empty_field(text):
            self.used_field_names.append(reference.name)
        return text

    def _apply_filter(self, name: str, text: str, label: str) -> str:
        match name.split():
            case ["text"]:
                return convert_text_to_html(convert_html_to_text(text).replace("\n", " "))
            case ["furigana"]:
                return _replace_furigana(text, r"<ruby>\1<rt>\2</rt></ruby>")
            case ["kanji"]:
                return _replace_furigana(text, r"\1")
            case ["kana"]:
                return _replace_furigana(text, r"\2")
            case ["hint"] if text.strip():
                return f"<details><summary>{html.escape(label)}</summary>{text}</details>"
            case ["cloze"] if self.cloze_number in find_cloze_numbers(text):
                return render_cloze(text, self.cloze_number, is_hidden=self.is_front, mark_inactive=True)
            case ["cloze"]:
                return ""
            case ["cloze-only"]:
                return ", ".join(list_cloze_deletions(text, self.cloze_number, is_hidden=self.is_front))
            case ["tts", language, *_]:
                return f'<anki-tts lang="{html.escape(language)}">{text}</anki-tts>'
        return text  # Anki also ignores unknown filters.


def _replace_furigana(text: str, replacement: str) -> str:
    return _FURIGANA_PATTERN.sub(
        lambda match: match[0] if match[2].startswith("sound:") else match.expand(replacement),
        text.replace("&nbsp;", " "),
    )
