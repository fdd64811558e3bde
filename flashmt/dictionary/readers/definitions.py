"""Parsing of definitions that are free text, as in StarDict files and tables."""

import re
from collections.abc import Iterator

from flashmt.dictionary.grammar import Grammar, is_grammar_text, parse_grammar_tags
from flashmt.dictionary.keys import fold_case
from flashmt.dictionary.records import SenseRecord, compute_position_prior

_MAX_DEFINITION_LENGTH = 20_000
_MAX_LINE_COUNT = 300
_MAX_SENSE_COUNT = 50
_MAX_GLOSS_WORD_COUNT = 4
_ITEM_PATTERN = re.compile(r"(?:\([^()]*\)|（[^（）]*）|[^,;，；、])+")
_SENSE_NUMBER_PATTERN = re.compile(r"(?:^|(?<=\s))(?:\d{1,2}[.)]|[•①-⑳])(?:\s+|$)")
_READING_PATTERN = re.compile(
    r"\s*(?:/([^/,;]{1,60})/|【([^【】]{1,60})】|\[([^\[\]]*[ˈˌːəɪʊɛɔʃ][^\[\]]*)\]),?"
)
_MARKED_TAGS_PATTERN = re.compile(r"[<{(\[]([^<>{}()\[\]]{1,30})[>})\]]|^((?:[a-z]{1,6}\. ?)+)(?=\s|\w{2})")
_HEADWORD_END_PATTERN = re.compile(r" [/\[<{(]|【")
_REMARK_PATTERN = re.compile(r"(?:see(?: also)?|note|(?:syn|ant)onyms?|examples?):|\"[^\"]+\" +- ", re.I)
_LEADING_LABEL_PATTERN = re.compile(r"\s*[(\[]([^()\[\]]{1,40})[)\]]:?\s*(?=\S)")


def split_glosses(text: str) -> list[str]:
    """Split a list of translations at commas and semicolons outside parentheses. Keep a description whole."""
    glosses: list[str] = []
    for clause in re.split(r";(?![^()]{0,200}\))", text[:_MAX_DEFINITION_LENGTH]):
        items = [item.strip() for item in _ITEM_PATTERN.findall(clause)]
        is_list = all(len(item.partition("(")[0].split()) <= _MAX_GLOSS_WORD_COUNT for item in items)
        glosses += items if is_list else [clause.strip()]
    return [gloss for gloss in glosses if gloss]


def parse_definition(headword: str, text: str, reading: str = "", tags: str = "") -> Iterator[SenseRecord]:
    """Yield a sense for each line or numbered item of the plain `text` that defines `headword`.

    `reading` and the grammar `tags` apply unless `text` has its own. A line that repeats `headword` starts
    an article, and gives its case.
    """
    grammar = parse_grammar_tags(tags)
    lines = text[:_MAX_DEFINITION_LENGTH].strip().splitlines()[:_MAX_LINE_COUNT]
    sense_index = 0
    for line_index, line in enumerate(map(str.strip, lines)):
        if len(lines) > 1:
            start, *rest = _HEADWORD_END_PATTERN.split(line, maxsplit=1)
            if (rest or not line_index) and fold_case(start) == fold_case(headword):
                headword, line, sense_index = start, line[len(start) :], 0
            elif _REMARK_PATTERN.match(line):
                continue
        for item in _SENSE_NUMBER_PATTERN.split(line)[:_MAX_SENSE_COUNT]:
            while match := _READING_PATTERN.match(item):
                reading = reading or match[1] or match[2] or match[3]
                item = item[match.end() :]
            item, grammar = _extract_grammar(item.strip(), grammar, is_whole_text=len(lines) == 1)
            labels: list[str] = []
            while match := _LEADING_LABEL_PATTERN.match(item):
                labels += match[1].split(", ")
                item = item[match.end() :]
            if any(map(str.isalnum, item)) and sense_index < _MAX_SENSE_COUNT:
                prior = compute_position_prior(sense_index)
                yield SenseRecord(headword, split_glosses(item), *grammar, reading, labels, prior=prior)
                sense_index += 1


def _extract_grammar(item: str, grammar: Grammar, *, is_whole_text: bool) -> tuple[str, Grammar]:
    """Return `item` without its grammar tags, and the grammar that they give, or else `grammar`."""
    # "name" and "number" are tags, but are more often translations.
    if not is_whole_text and is_grammar_text(item) and item not in ("name", "number", "common", "proper"):
        return "", parse_grammar_tags(item)
    for match in list(_MARKED_TAGS_PATTERN.finditer(item))[:_MAX_SENSE_COUNT]:
        if is_grammar_text(match[0]) and (match.start() == 0 or match[0][0] in "<{"):
            item = item.replace(match[0], "", 1)
            marked_grammar = parse_grammar_tags(match[0])
            if marked_grammar.gender or marked_grammar.part_of_speech != grammar.part_of_speech:
                grammar = marked_grammar
    return item.strip(), grammar
