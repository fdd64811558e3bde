"""Anki's cloze deletions: `{{c1::text::hint}}`, nested, and `{{c1,2::text}}` on several cards."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

INNERMOST_CLOZE_PATTERN = re.compile(r"\{\{c\d+::[^{}]*\}\}")
"""Matches a deletion that contains no other deletion."""

CLOZE_START_PATTERN = re.compile(r"\{\{c(\d{1,9}(?:,\d{1,9})*)::")
IMAGE_OCCLUSION_PREFIX = "image-occlusion:"

_DELIMITER_PATTERN = re.compile(CLOZE_START_PATTERN.pattern + r"|\}\}")
_MAX_NESTING_DEPTH = 10
_MAX_CLOZE_NUMBER = 500


@dataclass
class _ClozeDeletion:
    numbers: frozenset[int]
    start_delimiter: str
    children: list[str | _ClozeDeletion] = field(default_factory=list)
    hint: str = ""


def find_cloze_numbers(text: str) -> set[int]:
    """Return the cloze numbers in `text` that generate a card: those from 1 to `_MAX_CLOZE_NUMBER`."""
    if "{{c" not in text:
        return set()
    return {
        number
        for deletion in _iter_deletions(_parse_cloze_nodes(text))
        for number in deletion.numbers
        if 0 < number <= _MAX_CLOZE_NUMBER
    }


def render_cloze(text: str, number: int, *, is_hidden: bool, mark_inactive: bool = False) -> str:
    """Return `text` as HTML, with the deletions of cloze `number` hidden or else highlighted.

    With `mark_inactive`, the other deletions get Anki's class `cloze-inactive`, for a style sheet to select.
    """
    return _render_cloze_nodes(_parse_cloze_nodes(text), number, is_hidden, mark_inactive)


def list_cloze_deletions(text: str, number: int, *, is_hidden: bool = False) -> list[str]:
    """Return the content of each deletion of cloze `number`, or its hint if `is_hidden`."""
    active = [
        deletion for deletion in _iter_deletions(_parse_cloze_nodes(text)) if number in deletion.numbers
    ]
    return [
        deletion.hint or "..." if is_hidden else _render_cloze_nodes(deletion.children, -1, False)
        for deletion in active
    ]


def build_cloze_answer(texts: Iterable[str], number: int) -> str:
    """Return the typed answer of cloze `number`: its deletions joined by commas, or one if all are equal."""
    answers = [answer for text in texts for answer in list_cloze_deletions(text, number)]
    return answers[0] if len(set(answers)) == 1 else ", ".join(answers)


def _parse_cloze_nodes(text: str) -> list[str | _ClozeDeletion]:
    stack = [_ClozeDeletion(frozenset(), "")]
    start = 0
    for delimiter in _DELIMITER_PATTERN.finditer(text):
        preceding_text = text[start : delimiter.start()]
        start = delimiter.end()
        if delimiter[1] and len(stack) <= _MAX_NESTING_DEPTH:
            stack[-1].children.append(preceding_text)
            stack.append(_ClozeDeletion(frozenset(map(int, delimiter[1].split(","))), delimiter[0]))
        elif not delimiter[1] and len(stack) > 1:
            deletion = stack.pop()
            if not preceding_text.startswith(IMAGE_OCCLUSION_PREFIX):
                preceding_text, _, deletion.hint = preceding_text.partition("::")
                deletion.children.append(preceding_text)
            stack[-1].children.append(deletion)
        else:
            stack[-1].children.append(preceding_text + delimiter[0])
    stack[-1].children.append(text[start:])
    # An unclosed deletion is literal text.
    return [node for level in stack for node in (level.start_delimiter, *level.children)]


def _iter_deletions(nodes: list[str | _ClozeDeletion]) -> Iterator[_ClozeDeletion]:
    for node in nodes:
        if isinstance(node, _ClozeDeletion):
            yield node
            yield from _iter_deletions(node.children)


def _render_cloze_nodes(
    nodes: list[str | _ClozeDeletion], number: int, is_hidden: bool, mark_inactive: bool = False
) -> str:
    fragments = []
    for node in nodes:
        if isinstance(node, str):
            fragments.append(node)
            continue
        is_active = number in node.numbers
        if is_active and is_hidden:
            content = f"[{node.hint or '...'}]"
        else:
            content = _render_cloze_nodes(node.children, number, is_hidden, mark_inactive)
        if is_active or mark_inactive:
            class_name = "cloze" if is_active else "cloze-inactive"
            ordinals = ",".join(map(str, sorted(node.numbers)))
            content = f'<span class="{class_name}" data-ordinal="{ordinals}">{content}</span>'
        fragments.append(content)
    return "".join(fragments)
