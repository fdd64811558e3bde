"""The parts of a dictionary entry, found in a card that is rendered from fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from flashmt.language.detection import DeckLanguages
from flashmt.language.headwords import extract_headword, split_article
from flashmt.language.inflections import Span, find_word_spans
from flashmt.rendering.furigana import find_reading_spans, replace_with_readings
from flashmt.rendering.rendered_card import ExtraKind, RenderedCard, StyledLine, get_line_text

_MAX_WORD_LENGTH = 60
_MAX_ALTERNATIVE_COUNT = 4
_ALTERNATIVE_SEPARATOR_PATTERN = re.compile(r"[,;/、，；،](?! ?-)")
_SENTENCE_PATTERN = re.compile(r"\S+ .*[.!?؟।…]\W{0,2}$|[。！？]\W?$")
_HAN_PATTERN = re.compile(r"[\u3400-\u9fff]")
_UNNAMED_READING_PATTERN = re.compile(
    r"[ぁ-ヿ ;,、]+|(?:[a-zü:]+[1-5] ?)+|[\w' ]*[āēīōūǎěǐǒǔàèìòùáéíóú][\w' ]*"
)
_KINDS_OF_SENTENCES = ExtraKind.EXAMPLE, ExtraKind.UNNAMED


@dataclass
class Example:
    """An example sentence. `word_spans` has the offsets of the entry's word in each of `lines`."""

    lines: list[StyledLine]
    word_spans: list[list[Span]]
    reading: list[StyledLine] = field(default_factory=list)
    translation: list[StyledLine] = field(default_factory=list)


@dataclass
class Entry:
    """A card's lines, by their part in a dictionary entry."""

    word: list[StyledLine]
    meaning: list[StyledLine]
    is_word_on_front: bool
    article: str = ""
    """From a field of its own. An article in the word's field stays in `word`."""
    readings: list[StyledLine] = field(default_factory=list)
    grammar: list[StyledLine] = field(default_factory=list)
    definitions: list[StyledLine] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    notes: list[StyledLine] = field(default_factory=list)


def parse_entry(card: RenderedCard, languages: DeckLanguages) -> Entry | None:
    """Return the entry of `card`, or None if it is a cloze or is rendered from an Anki template."""
    if card.extras is None or card.is_cloze:
        return None
    end = len(card.back.lines) - sum(extra.line_count for extra in card.extras)
    sides = card.front.lines, card.back.lines[:end]
    extras = []
    for _, kind, line_count in card.extras:
        start, end = end, end + line_count
        if line_count:
            extras.append((kind, card.back.lines[start:end]))
    word_index = int(card.is_reversed != languages.word_on_back)
    if languages.language is None and not _is_in_any_example(sides[word_index], extras):
        word_index ^= _is_in_any_example(sides[1 - word_index], extras)
    entry = Entry(sides[word_index], sides[1 - word_index], is_word_on_front=word_index == 0)
    forms = _list_word_forms(entry.word, languages.language)
    # Translations and readings refer to examples, which may be in later columns.
    for kind, lines in sorted(extras, key=lambda extra: extra[0] not in _KINDS_OF_SENTENCES):
        _add_extra(entry, kind, lines, forms, languages)
    return entry


def join_line_texts(lines: list[StyledLine]) -> str:
    """Return the plain text of `lines`."""
    return "\n".join(map(get_line_text, lines))


def split_line(line: StyledLine, spans: list[Span]) -> Iterator[tuple[StyledLine, bool]]:
    """Split `line` at the ordered `spans`. Yield each part, and whether it is one of `spans`."""
    offsets = [0, *(offset for span in spans for offset in span), len(get_line_text(line))]
    for index, (start, end) in enumerate(pairwise(offsets)):
        part = []
        offset = 0
        for text, style in line:
            if fragment := text[max(start - offset, 0) : max(end - offset, 0)]:
                part.append((fragment, style))
            offset += len(text)
        yield part, bool(index % 2)


def _add_extra(
    entry: Entry, kind: ExtraKind, lines: list[StyledLine], forms: list[str], languages: DeckLanguages
) -> None:
    text, word_text = join_line_texts(lines), join_line_texts(entry.word)
    untranslated = next((example for example in entry.examples if not example.translation), None)
    if kind in _KINDS_OF_SENTENCES:
        example = Example(lines, [_locate_word(line, forms) for line in lines])
        has_word = any(example.word_spans)
        if kind is ExtraKind.UNNAMED and untranslated and has_word and any(untranslated.word_spans):
            # A cognate occurs in both languages. Their columns are then in the order of the card's sides.
            translation = untranslated.lines if languages.word_on_back else lines
            if _find_forms(join_line_texts(translation), _list_word_forms(entry.meaning, None)):
                has_word = languages.word_on_back
                untranslated.word_spans = [[] for _ in translation] if has_word else untranslated.word_spans
        if kind is ExtraKind.UNNAMED and not _SENTENCE_PATTERN.search(text[-_MAX_WORD_LENGTH:]):
            is_reading = _HAN_PATTERN.search(word_text) and _UNNAMED_READING_PATTERN.fullmatch(text[:80])
            kind = ExtraKind.READING if is_reading else ExtraKind.NOTE
        elif untranslated and not has_word and any(untranslated.word_spans):
            kind = ExtraKind.TRANSLATION
        elif has_word and untranslated and not any(untranslated.word_spans):
            entry.examples.remove(untranslated)  # The translation's column precedes the example's.
            entry.examples.append(Example(lines, example.word_spans, translation=untranslated.lines))
            return
        else:
            entry.examples.append(example)
            return
    match kind:
        case ExtraKind.READING:
            reading = replace_with_readings(text)
            if reading not in (
                word_text,
                replace_with_readings(word_text),
                *map(get_line_text, entry.readings),
            ):
                entry.readings += (
                    lines if reading == text or len(lines) > 1 else [[(reading, lines[0][0][1])]]
                )
        case ExtraKind.ARTICLE if text.isalpha() and not entry.article:
            if not (split_article(word_text, languages.language)[0] or word_text.startswith(f"{text} ")):
                entry.article = text
        case ExtraKind.ARTICLE | ExtraKind.GRAMMAR | ExtraKind.FORM:
            entry.grammar += lines
        case ExtraKind.EXAMPLE_READING if entry.examples:
            unread = (example for example in entry.examples if not example.reading)
            next(unread, entry.examples[-1]).reading += lines
        case ExtraKind.TRANSLATION if untranslated:
            untranslated.translation = lines
        case ExtraKind.DEFINITION:
            entry.definitions += lines
        case _:
            entry.notes += lines


def _list_word_forms(lines: list[StyledLine], language: str | None) -> list[str]:
    """Return each alternative that the first of `lines` lists, without its article and annotations."""
    text = join_line_texts(lines[:1])
    if len(text) > _MAX_WORD_LENGTH:
        return []
    text, _ = _remove_readings(text)
    alternatives = _ALTERNATIVE_SEPARATOR_PATTERN.split(split_article(text, language)[1])
    forms = [extract_headword(text, language), *(extract_headword(text, language) for text in alternatives)]
    return [form for index, form in enumerate(dict.fromkeys(forms)) if len(form) > bool(index)][
        :_MAX_ALTERNATIVE_COUNT
    ]


def _is_in_any_example(side: list[StyledLine], extras: list[tuple[ExtraKind, list[StyledLine]]]) -> bool:
    forms = _list_word_forms(side, None)
    first_lines = (lines[0] for kind, lines in extras if kind in _KINDS_OF_SENTENCES)
    return any(_find_forms(get_line_text(line), forms) for line in first_lines)


def _locate_word(line: StyledLine, forms: list[str]) -> list[Span]:
    """Return the spans of `line` that its author emphasized, or else those of one of `forms`."""
    spans: list[Span] = []
    offset = 0
    for text, style in line:
        if (style.bold or style.underline or style.reverse) and text.strip():
            is_adjacent = spans and offset - spans[-1][1] <= 1
            spans.append((spans.pop()[0] if is_adjacent else offset, offset + len(text)))
        offset += len(text)
    line_text = get_line_text(line)
    if not spans or spans == [(0, offset)]:
        return _find_forms(line_text, forms)
    if len(spans) == 1:  # The word may occur again without emphasis.
        repeated_spans = _find_forms(line_text, [line_text[slice(*spans[0])]])
        return repeated_spans if spans[0] in repeated_spans else spans
    return spans


def _find_forms(text: str, forms: list[str]) -> list[Span]:
    """Return the spans of the first of `forms` in `text`, with any furigana."""
    plain_text, offsets = _remove_readings(text)
    spans = next(filter(None, (find_word_spans(form, plain_text) for form in forms)), [])
    return [(offsets[start], offsets[end]) for start, end in spans]


def _remove_readings(text: str) -> tuple[str, list[int]]:
    """Return `text` without furigana, and the offset in `text` of each remaining character and of the end."""
    removed_offsets = {offset for span in find_reading_spans(text) for offset in range(*span)}
    offsets = [offset for offset in range(len(text)) if offset not in removed_offsets]
    return "".join([text[offset] for offset in offsets]), [*offsets, len(text)]
