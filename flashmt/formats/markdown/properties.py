"""`key:: value` lines, which are Dataview fields or Logseq properties, but can also be Obsidian cards."""

import re

from flashmt.formats.markdown.lines import LineKind, SourceLine

PROPERTY_REASON = "is a property (write a card as front::back, with no space)"

_PROPERTY_PATTERN = re.compile(
    r"\s*+(?:[-*+>] +)?\**(?P<key>\w[\w./-]*+(?: [\w-]++){0,2}+)\**::(?:[ \t]++(?P<value>.*)|$)"
)
_METADATA_KEY_PATTERN = re.compile(
    r"(?:card|logseq|sr|hl|ls)[-.].*|(?:date[ _-])?(?:created|modified|updated)(?:[ _-]\w+)?|alias(?:es)?"
    r"|tags?|id|title|type|status|source|author|date|due|rating|category|topic|lang(?:uage)?|level|lesson|deck"
    r"|up|parent|related|links?|url|project|priority|collapsed|heading|public|icon|template",
    re.I,
)
_METADATA_VALUE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d|https?://|[\da-f]{8}-[\da-f]{4}-|\[\[|#\w")


def parse_property(text: str) -> tuple[str, str] | None:
    """Return the lowercase key and the value if `text` has the form `key:: value`."""
    match = _PROPERTY_PATTERN.match(text) if "::" in text else None
    return (match["key"].lower(), (match["value"] or "").strip()) if match else None


def find_property_lines(
    paragraphs: list[list[SourceLine]], max_property_count: int, *, has_other_cards: bool
) -> set[SourceLine]:
    """Return the `key:: value` lines of `paragraphs` that are metadata. The others are cards.

    Args:
        paragraphs: All the paragraphs of a file.
        max_property_count: If the file has at most this many such lines, they are all metadata. Otherwise
            their keys and values decide, by majority within each paragraph.
        has_other_cards: Whether the file has cards in another form.
    """
    groups = []
    for paragraph in paragraphs:
        scores = {
            line: _compute_metadata_score(*key_and_value)
            for line in paragraph
            if line.kind is LineKind.TEXT
            and not line.schedule
            and (key_and_value := parse_property(line.text))
        }
        if scores:
            groups.append((paragraph, scores))
    all_scores = [score for _, scores in groups for score in scores.values()]
    is_card_syntax = all_scores.count(0) >= max(all_scores.count(1), 1)
    property_lines: set[SourceLine] = set()
    for paragraph, scores in groups:
        separator_count = sum("::" in line.text for line in paragraph)
        has_majority = 2 * sum(map(bool, scores.values())) >= separator_count
        is_header = paragraph is groups[0][0] and (2 in scores.values() or has_other_cards)
        if len(all_scores) <= max_property_count or (has_majority and (is_header or not is_card_syntax)):
            property_lines.update(scores)
        else:
            property_lines.update(line for line, score in scores.items() if score == 2)
    return property_lines


def _compute_metadata_score(key: str, value: str) -> int:
    """Return how many of `key` and `value` are typical of metadata."""
    return bool(_METADATA_KEY_PATTERN.fullmatch(key)) + bool(_METADATA_VALUE_PATTERN.match(value))
