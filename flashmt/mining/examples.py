"""The choice and the formatting of a word's example sentence."""

import html
import re
from collections.abc import Mapping, Sequence

from flashmt.mining.occurrences import Occurrence, Sentence

type Usage = tuple[Sentence, Occurrence]

_MIN_WORD_COUNT = 4
_SHORT_SENTENCE_PENALTY = 1.0
_LENGTH_PENALTY_PER_WORD = 0.01
_MAX_EXAMPLE_LENGTH = 220
_CLAUSE_BOUNDARY_PATTERN = re.compile(r"[,;:] |[、，；]| ?— ?")
_QUOTE_CHARACTERS = '«»„“”"「」'


class ExampleSelector:
    """Chooses sentences, given the `probabilities` that the learner understands each lemma of the text."""

    def __init__(self, probabilities: Mapping[str, float]) -> None:
        self._probabilities = probabilities
        self._cost_by_sentence_id: dict[int, float] = {}

    def select_usage(self, usages: Sequence[Usage]) -> Usage:
        """Return the first of one word's `usages` with the fewest words that are expected to be unknown."""
        return min(usages, key=lambda usage: self._get_cost(usage[0]))

    def _get_cost(self, sentence: Sentence) -> float:
        if id(sentence) not in self._cost_by_sentence_id:
            lemmas = dict.fromkeys(occurrence.entry.lemma for occurrence in sentence.occurrences)
            word_count = len(sentence.occurrences) + len(sentence.missing_words)
            self._cost_by_sentence_id[id(sentence)] = (
                sum(1 - self._probabilities.get(lemma, 0) for lemma in lemmas)
                + len(sentence.missing_words)
                + _LENGTH_PENALTY_PER_WORD * word_count
                # A heading or an exclamation does not show how the word is used.
                + _SHORT_SENTENCE_PENALTY * max(_MIN_WORD_COUNT - word_count, 0)
            )
        return self._cost_by_sentence_id[id(sentence)]


def format_example(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """Return the sentence `text` as HTML with `spans` in bold. A long one is cut at its clauses."""
    start, end = _find_excerpt(text, spans[0][0], spans[-1][1])
    parts = ["… " * (start > 0)]
    for span_start, span_end in spans:
        parts += [_escape_text(text[start:span_start]), f"<b>{_escape_text(text[span_start:span_end])}</b>"]
        start = span_end
    example = "".join([*parts, _escape_text(text[start:end]), " …" * (end < len(text))])
    if sum(map(example.count, _QUOTE_CHARACTERS)) == 1:  # The quotation continues in another sentence.
        example = example.strip(_QUOTE_CHARACTERS + " ")
    return example


def _escape_text(text: str) -> str:
    """Escape HTML, and break a sound or speech tag with a word joiner, since entities are decoded first."""
    return re.sub(r"\[(?=sound:|anki:)", "[\u2060", html.escape(text, quote=False))


def _find_excerpt(text: str, word_start: int, word_end: int) -> tuple[int, int]:
    """Return a range of `text` around the word, of about `_MAX_EXAMPLE_LENGTH` characters at most."""
    if len(text) <= _MAX_EXAMPLE_LENGTH:
        return 0, len(text)
    low, high = max(word_end - _MAX_EXAMPLE_LENGTH, 0), min(word_start + _MAX_EXAMPLE_LENGTH, len(text))
    boundaries = list(_CLAUSE_BOUNDARY_PATTERN.finditer(text, low, high))
    starts = [0, *(match.end() for match in boundaries if match.end() <= word_start)]
    ends = [*(match.start() for match in boundaries if match.start() >= word_end), len(text)]

    def score_range(bounds: tuple[int, int]) -> tuple[int, int]:
        """Prefer context on both sides. An end of the sentence or a semicolon is as good as any amount."""
        start, end = bounds
        is_complete_before = start == 0 or text[start - 2] in ";:"
        is_complete_after = end == len(text) or text[end] in ";:"
        before = _MAX_EXAMPLE_LENGTH if is_complete_before else word_start - start
        after = _MAX_EXAMPLE_LENGTH if is_complete_after else end - word_end
        return min(before, after), before + after

    ranges = [(start, end) for start in starts for end in ends if end - start <= _MAX_EXAMPLE_LENGTH]
    if ranges:
        return max(ranges, key=score_range)
    start, end = (
        max(word_start - _MAX_EXAMPLE_LENGTH // 2, 0),
        min(word_end + _MAX_EXAMPLE_LENGTH // 2, len(text)),
    )
    if start:
        start = text.find(" ", start, word_start) + 1 or start
    if end < len(text) and (space_index := text.rfind(" ", word_end, end)) >= 0:
        end = space_index
    return start, end
