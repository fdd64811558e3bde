"""Cycles a letter through its accented forms, for keyboards that lack them."""

import unicodedata
from collections import Counter

# Acute, grave, circumflex, diaeresis, tilde, cedilla, macron, breve, caron, ring, ogonek, dot above,
# comma below, double acute, and the two voicing marks of kana.
_COMBINING_MARKS = (
    "\u0301\u0300\u0302\u0308\u0303\u0327\u0304\u0306\u030c\u030a\u0328\u0307\u0326\u030b\u3099\u309a"
)
_LETTER_VARIANTS = frozendict(
    {
        "s": "ß",
        "o": "øœ",
        "a": "æ",
        "l": "ł",
        "d": "đð",
        "i": "ı",
        "t": "þ",
        "?": "¿",
        "!": "¡",
    }
)
_BASE_LETTERS = {variant: base for base, variants in _LETTER_VARIANTS.items() for variant in variants}


def cycle_accent(letter: str, letter_counts: Counter[str]) -> str:
    """Return the next form of `letter`, in descending order of the lowercase `letter_counts`."""
    lowercase = letter.lower()
    base = _BASE_LETTERS.get(lowercase) or unicodedata.normalize("NFD", lowercase)[0]
    composed_forms = (unicodedata.normalize("NFC", base + mark) for mark in _COMBINING_MARKS)
    variants = [*(form for form in composed_forms if len(form) == 1), *_LETTER_VARIANTS.get(base, "")]
    if letter.isupper():
        variants = [form for form in variants if len(form.upper()) == 1 and form.upper().lower() == form]
    forms = [base, *sorted(variants, key=lambda form: -letter_counts[form])]
    if lowercase not in forms:
        return letter
    next_form = forms[(forms.index(lowercase) + 1) % len(forms)]
    return next_form.upper() if letter.isupper() else next_form
