"""Readings within rendered text: `猫[ねこ]` as written, and `猫(ねこ)` as ruby is laid out."""

import re

_KANJI = "\u3005\u3400-\u9fff"
_FURIGANA_PATTERN = re.compile(
    rf"(?P<space> ?)(?P<base>(?<![{_KANJI}])[{_KANJI}]++[ぁ-ヿ]*+)"
    r"(?P<annotation>[\[(（](?P<reading>[ぁ-ヿ／～〜]+)[\])）])"
)
# A reading may also cover a whole word that starts with kana or has several runs of kanji.
_WHOLE_WORD_PATTERN = re.compile(
    r" ?(?<![\w\])）])(?P<base>\w{1,20}+)[\[(（](?P<reading>[ぁ-ヿ／～〜]{1,60})[\])）]"
)
_NON_KANA_PATTERN = re.compile(r"[^ぁ-ヿ]+")


def find_reading_spans(text: str) -> list[tuple[int, int]]:
    """Return the offsets of each bracketed reading in `text`, and of the space that delimits its kanji."""
    matches = _FURIGANA_PATTERN.finditer(text)
    return [match.span(name) for match in matches for name in ("space", "annotation")]


def remove_readings(text: str) -> str:
    """Return `text` without its readings: "食べる" for "食[た]べる"."""
    return _FURIGANA_PATTERN.sub(r"\g<base>", text)


def replace_with_readings(text: str) -> str:
    """Return `text` with each annotated word replaced by its reading: "たべる" for "食[た]べる"."""

    def replace_word(match: re.Match[str]) -> str:
        reading = match["reading"].partition("／")[0].strip("～〜")
        return reading if fits_reading(match["base"], reading) else match[0]

    return _FURIGANA_PATTERN.sub(replace_word, _WHOLE_WORD_PATTERN.sub(replace_word, text))


def fits_reading(word: str, reading: str) -> bool:
    """Return whether `reading` has the kana of `word` in order, and other letters in place of its kanji."""
    first_run, *later_runs = _NON_KANA_PATTERN.split(word)
    if not later_runs:
        return word == reading
    end = len(first_run)
    for run in later_runs[:-1]:
        if (start := reading.find(run, end + 1)) < 0:
            return False
        end = start + len(run)
    return (
        end < len(reading) and reading.startswith(first_run) and reading[end + 1 :].endswith(later_runs[-1])
    )
