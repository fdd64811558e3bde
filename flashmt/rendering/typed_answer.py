"""Comparison of a typed answer with the expected answer."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from flashmt.language.alternatives import (
    list_alternatives,
    list_written_forms,
    remove_annotations,
    split_typed_alternatives,
)
from flashmt.language.spelling import AnswerSpelling
from flashmt.text import split_graphemes

type Slip = Literal["accent", "article", "confusion"]

_MAX_COMPARED_CHARACTERS = 500
_MAX_TYPED_ALTERNATIVE_COUNT = 20
_NO_LANGUAGE_SPELLING = AnswerSpelling()
_ROMAJI_MORA_PATTERN = re.compile(r"[^aiueo]*[aiueon]")


class DiffSegment(NamedTuple):
    """A run of text that either matches the other answer or does not."""

    text: str
    is_match: bool


class AnswerDiff(NamedTuple):
    """A wrong answer, aligned with the accepted answer that is most similar to it."""

    typed_segments: tuple[DiffSegment, ...]
    expected_segments: tuple[DiffSegment, ...]


@dataclass(frozen=True)
class ExpectedAnswer:
    """The accepted forms of a card's answer."""

    forms: tuple[str, ...]
    spelling: AnswerSpelling
    split_synonyms: bool
    prompt: str

    @classmethod
    def from_text(
        cls,
        text: str,
        spelling: AnswerSpelling = _NO_LANGUAGE_SPELLING,
        *,
        split_synonyms: bool = True,
        readings: Sequence[str] = (),
        prompt: str = "",
    ) -> ExpectedAnswer:
        """Parse a card's answer.

        Args:
            text: The answer as plain text.
            spelling: The rules of its language.
            split_synonyms: Whether any of the alternatives that `text` lists is accepted.
            readings: Other accepted texts, such as the kana of a word in kanji.
            prompt: The card's question. A copy of it is not accepted as a transliteration of the answer.
        """
        parts = [text, *readings]
        if split_synonyms:
            parts = [alternative for part in parts for alternative in list_alternatives(part)] + parts
        forms = dict.fromkeys(form for part in parts for form in list_written_forms(part))
        return cls(tuple(filter(spelling.build_key, forms)), spelling, split_synonyms, prompt)

    def accepts_text(self, typed: str) -> bool:
        """Return whether `typed` is an accepted form, or a list of accepted alternatives."""
        parts = self._split_typed_text(typed)
        return self._accepts_form(typed) or (bool(parts) and all(map(self._accepts_form, parts)))

    def find_slip(self, typed: str) -> Slip | None:
        """Return "accent" or "article" if that is all that is wrong with the rejected text `typed`."""
        if slip := self._find_form_slip(typed):
            return slip
        slips = {
            self._find_form_slip(part)
            for part in self._split_typed_text(typed)
            if not self._accepts_form(part)
        }
        return slips.pop() if len(slips) == 1 else None

    def compute_diff(self, typed: str) -> AnswerDiff:
        """Align `typed` with the most similar accepted form, by grapheme."""
        spelling = self.spelling
        typed_key = spelling.build_unmarked_key(typed[:_MAX_COMPARED_CHARACTERS])

        def compute_similarity(form: str) -> float:
            form_key = spelling.build_unmarked_key(form[:_MAX_COMPARED_CHARACTERS])
            return SequenceMatcher(None, typed_key, form_key).ratio()

        sides = [
            split_graphemes(unicodedata.normalize("NFC", text)[:_MAX_COMPARED_CHARACTERS])
            for text in (typed.strip(), max(self.forms, key=compute_similarity, default=""))
        ]
        # If the letters are equal, the difference is in the optional marks.
        is_mark_error = typed_key in map(spelling.build_unmarked_key, self.forms)
        build_key = spelling.build_key if is_mark_error else spelling.build_unmarked_key
        typed_keys, expected_keys = ([*map(build_key, side)] for side in sides)
        segments_by_side: tuple[list[DiffSegment], list[DiffSegment]] = [], []
        for tag, *bounds in SequenceMatcher(None, typed_keys, expected_keys, autojunk=False).get_opcodes():
            for side, segments, (start, end) in zip(
                sides, segments_by_side, (bounds[:2], bounds[2:]), strict=True
            ):
                if text := "".join(side[start:end]):
                    segments.append(DiffSegment(text, tag == "equal" or text.isspace()))
        return AnswerDiff(*map(tuple, segments_by_side))

    def _split_typed_text(self, typed: str) -> list[str]:
        parts = split_typed_alternatives(typed) if self.split_synonyms else []
        is_list = parts != [typed] and len(parts) <= _MAX_TYPED_ALTERNATIVE_COUNT
        return parts if is_list else []

    def _accepts_form(self, typed: str) -> bool:
        spelling = self.spelling
        if any(spelling.is_equivalent(form, typed) for form in self.forms):
            return True
        is_transliteration = any(spelling.is_transliteration(form, typed) for form in self.forms)
        return is_transliteration and not self._is_copy_of_prompt(typed)

    def _is_copy_of_prompt(self, typed: str) -> bool:
        """Return whether the card tests the script itself. A loanword such as "sushi" is no such copy."""
        key = self.spelling.build_key(typed)
        is_loanword = key.isascii() and not _ROMAJI_MORA_PATTERN.fullmatch(key)
        return not is_loanword and key == self.spelling.build_key(remove_annotations(self.prompt))

    def _find_form_slip(self, typed: str) -> Slip | None:
        spelling = self.spelling
        forms = {*self.forms, *map(spelling.apply_keyboard_substitutes, self.forms)}

        def matches_any_form(remove_word: Callable[[str], str]) -> bool:
            keys = {spelling.build_base_key(remove_word(form)) for form in forms}
            return spelling.build_base_key(remove_word(typed)) in keys

        if matches_any_form(str) or matches_any_form(spelling.remove_optional_word):
            return "accent"
        return "article" if matches_any_form(spelling.remove_article) else None


def is_same_prompt(prompt: str, other_prompt: str) -> bool:
    """Return whether a learner who sees `prompt` could take it for `other_prompt`.

    That is so if the alternatives of one include all of the other's. An annotation in `prompt`, as in
    "to be (state)", distinguishes it from every alternative without that annotation.
    """
    build_key = _NO_LANGUAGE_SPELLING.build_key
    keys = {*map(build_key, list_alternatives(prompt))}
    other_alternatives = list_alternatives(other_prompt)
    other_keys = {*map(build_key, other_alternatives)}
    unannotated_keys = {build_key(remove_annotations(text)) for text in other_alternatives}
    return bool(keys and other_keys) and (keys <= other_keys | unannotated_keys or other_keys <= keys)
