"""The layout of a dictionary entry: as a question with its answer, or as a gap in its example."""

from typing import NamedTuple

from flashmt.language.detection import DeckLanguages
from flashmt.language.headwords import split_article
from flashmt.language.rules import get_language_rules
from flashmt.rendering.entry import Entry, Example, join_line_texts, parse_entry, split_line
from flashmt.rendering.furigana import replace_with_readings
from flashmt.rendering.rendered_card import (
    CLOZE_COLOR,
    DIM_STYLE,
    PLAIN_STYLE,
    RenderedCard,
    RenderedSide,
    StyledLine,
    TextStyle,
    get_line_text,
)

_COLOR_BY_GENDER = frozendict(m="#2a8fe2", c="#2a8fe2", f="#e2455a", n="#2aa84a")
_GAP_SPAN = "[...]", TextStyle(bold=True, color=CLOZE_COLOR)
_SEPARATOR_SPAN = " · ", DIM_STYLE
_MAX_JOINED_ITEM_LENGTH = 24


class EntryLayout(NamedTuple):
    """The blocks of a card, from top to bottom. Only `question` is shown before the answer is revealed."""

    question: list[StyledLine]
    revealed_question: list[StyledLine]
    question_details: list[StyledLine]
    answer: list[StyledLine]
    answer_details: list[StyledLine]


def lay_out_entry(card: RenderedCard, languages: DeckLanguages) -> EntryLayout | None:
    """Return `card` as a dictionary entry, or None if it is a cloze or has an Anki template."""
    if (entry := parse_entry(card, languages)) is None:
        return None
    word = _format_word(entry, languages.language)
    word_details = _join_short_lines(entry.readings + entry.grammar)
    body = _format_body(entry, entry.examples)
    if entry.is_word_on_front:
        question = entry.word if entry.article else word
        return EntryLayout(question, word, word_details, entry.meaning, entry.definitions + body)
    return EntryLayout(entry.meaning, entry.meaning, [], word, word_details + entry.definitions + body)


def render_gap_card(
    card: RenderedCard, languages: DeckLanguages, *, only_if_word_is_asked: bool
) -> RenderedCard:
    """Return a cloze card that asks the word of `card` in its example, or `card` if no example contains it.

    With `only_if_word_is_asked`, a card that asks for the meaning is returned unchanged.
    """
    entry = parse_entry(card, languages)
    if entry is None or (only_if_word_is_asked and entry.is_word_on_front):
        return card
    example = next((example for example in entry.examples if _has_context(example)), None)
    if example is None:
        return card
    sentence: list[StyledLine] = []
    answers = []
    for line, spans in zip(example.lines, example.word_spans, strict=True):
        if not spans:  # Another line may hold the reading, or another form of the word.
            continue
        sentence.append([])
        for part, is_word in split_line(line, spans):
            sentence[-1] += [_GAP_SPAN] if is_word else _restyle_line(part, dim=False)
            answers += [get_line_text(part).strip()] * is_word
    word = [_restyle_line(line, bold=True) for line in _format_word(entry, languages.language)]
    # A meaning or translation that spells the word, such as "hotel", is as much a cue as on a reverse card.
    front = [*sentence, *_format_translation(example), [], *entry.meaning]
    back = [
        *_format_example(example),
        [],
        *word,
        *_join_short_lines(entry.readings + entry.grammar),
        *entry.meaning,
        *entry.definitions,
        *_format_body(entry, [other for other in entry.examples if other is not example]),
    ]
    word_side, meaning_side = (card.front, card.back) if entry.is_word_on_front else (card.back, card.front)
    return RenderedCard(
        RenderedSide(front, images=() if entry.is_word_on_front else meaning_side.images),
        RenderedSide(
            back,
            word_side.sounds + meaning_side.sounds,
            word_side.images + meaning_side.images,
            word_side.speech + meaning_side.speech,
        ),
        answer=answers[0] if len({answer.casefold() for answer in answers}) == 1 else ", ".join(answers),
        is_cloze=True,
        fallback_reason=card.fallback_reason,
    )


def get_article_color(article: str, language: str | None) -> str:
    """Return the CSS colour of the gender that `article` marks in `language`, or "" if it marks none."""
    articles = get_language_rules(language).article_by_gender
    return next((color for gender, color in _COLOR_BY_GENDER.items() if articles.get(gender) == article), "")


def _has_context(example: Example) -> bool:
    """Return whether a line of `example` has both the word and other letters."""
    return any(
        not is_word and any(map(str.isalpha, get_line_text(part)))
        for line, spans in zip(example.lines, example.word_spans, strict=True)
        if spans
        for part, is_word in split_line(line, spans)
    )


def _format_word(entry: Entry, language: str | None) -> list[StyledLine]:
    """Return the word with its article, which has the colour of its gender."""
    if not entry.word:
        return []
    line = [(f"{entry.article} ", PLAIN_STYLE)] * bool(entry.article) + entry.word[0]
    article, _ = split_article(get_line_text(line), language)
    if color := get_article_color(article, language):
        parts = split_line(line, [(0, len(article))])
        line = [*(_restyle_line(part, color=color) if is_article else part) for part, is_article in parts]
    return [line, *entry.word[1:]]


def _format_body(entry: Entry, examples: list[Example]) -> list[StyledLine]:
    """Return `examples` and the notes, each after a blank line."""
    blocks = [*map(_format_example, examples), _join_short_lines(entry.notes)]
    return [*[[], *block] for block in blocks if block]


def _format_example(example: Example) -> list[StyledLine]:
    lines = []
    for line, spans in zip(example.lines, example.word_spans, strict=True):
        parts = split_line(_restyle_line(line, dim=False), spans)
        lines.append(
            [
                *(_restyle_line(part, bold=True, underline=True) if is_word else part)
                for part, is_word in parts
            ]
        )
    reading_text = join_line_texts(example.reading)
    if (reading := replace_with_readings(reading_text)) != reading_text:
        lines += [[(text, DIM_STYLE)] for text in reading.split("\n")]
    else:
        lines += example.reading
    return lines + _format_translation(example)


def _format_translation(example: Example) -> list[StyledLine]:
    return [_restyle_line(line, italic=True) for line in example.translation]


def _join_short_lines(lines: list[StyledLine]) -> list[StyledLine]:
    """Return `lines` as one line if all are short, as a gender and a plural are."""
    if len(lines) < 2 or not all(0 < len(get_line_text(line)) <= _MAX_JOINED_ITEM_LENGTH for line in lines):
        return lines
    return [[*[_SEPARATOR_SPAN, *line] for line in lines][1:]]


def _restyle_line(line: StyledLine, **changes: object) -> StyledLine:
    return [(text, style._replace(**changes)) for text, style in line]  # type: ignore[arg-type]
