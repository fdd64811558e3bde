"""Tokenizers. Languages with spaces share one; Japanese and Chinese need an optional package each."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.util import find_spec
from typing import NamedTuple

lazy import regex

from flashmt.errors import FlashmtError
from flashmt.language.morphology import get_morphology
from flashmt.language.tags import get_base_language, get_language_name

_PACKAGES_BY_LANGUAGE = frozendict(ja=("sudachipy", "sudachidict_core"), zh=("jieba",), yue=("jieba",))
_UNSUPPORTED_LANGUAGES = ("th", "lo", "km", "my", "bo")  # They are written without spaces.
# A word with its inner hyphens and apostrophes, a URL or e-mail address, or any other character.
_TOKEN_PATTERN = (
    r"(?:https?://|www\.)\S++|[\p{L}\p{M}\p{N}]++(?:[-'’·‐@\u200c\u200d][\p{L}\p{M}\p{N}]++)*+|\S"
)
_MAX_SUDACHI_CHARACTERS = 10_000  # It rejects input of over 49,149 bytes.
_SUDACHI_GRAMMAR_CATEGORIES = ("助詞", "助動詞", "補助記号", "記号", "空白", "接尾辞", "接頭辞")
_SUDACHI_NAME_CATEGORIES = ("固有名詞", "数詞")


class Token(NamedTuple):
    """A word, number or punctuation mark of a sentence."""

    text: str
    start: int
    """The index of its first character in the sentence."""
    lemmas: tuple[str, ...] | None = None
    """The spellings of its lemma, if the tokenizer knows them. Empty for a name or a grammatical ending."""
    reading: str = ""
    """The pronunciation of `text` in katakana, for Japanese."""


type Tokenizer = Callable[[str], list[Token]]


def has_tokenizer(language: str) -> bool:
    """Return whether `load_tokenizer` succeeds for the tag `language`."""
    base_language = get_base_language(language)
    packages = _PACKAGES_BY_LANGUAGE.get(base_language, ())
    return base_language not in _UNSUPPORTED_LANGUAGES and all(map(find_spec, packages))


def load_tokenizer(language: str) -> Tokenizer:
    """Return a function that splits a sentence. Raise `FlashmtError` if the tag `language` has none."""
    base_language = get_base_language(language)
    if base_language not in _PACKAGES_BY_LANGUAGE and has_tokenizer(language):
        return partial(_split_at_spaces, regex.compile(_TOKEN_PATTERN), get_morphology(language).elisions)
    if has_tokenizer(language):
        return _load_sudachi() if base_language == "ja" else _load_jieba()
    name = get_language_name(base_language)
    if base_language in _UNSUPPORTED_LANGUAGES:
        raise FlashmtError(f"{name} is written without spaces, and flashmt has no tokenizer for it.")
    extra = "japanese" if base_language == "ja" else "chinese"
    raise FlashmtError(f"Splitting {name} into words needs an extra: pip install 'flashmt[{extra}]'")


def _split_at_spaces(
    pattern: regex.Pattern[str], elisions: frozendict[str, str], sentence: str
) -> list[Token]:
    tokens = []
    for match in pattern.finditer(sentence):
        text, start = match[0].replace("’", "'"), match.start()
        while elisions and (head := text.partition("'")[0]) != text and head.lower() in elisions:
            tokens.append(Token(f"{head}'", start))
            text, start = text[len(head) + 1 :], start + len(head) + 1
        tokens.append(Token(text, start))
    return tokens


@cache
def _load_sudachi() -> Tokenizer:
    import sudachipy

    dictionary = sudachipy.Dictionary()

    def iter_tokens(sentence: str) -> Iterator[Token]:
        tokenizer = dictionary.tokenizer()  # Threads cannot share one.
        for offset in range(0, len(sentence), _MAX_SUDACHI_CHARACTERS):
            for morpheme in tokenizer.tokenize(sentence[offset : offset + _MAX_SUDACHI_CHARACTERS]):
                category, subcategory, *_ = morpheme.part_of_speech()
                is_word = (
                    category not in _SUDACHI_GRAMMAR_CATEGORIES
                    and subcategory not in _SUDACHI_NAME_CATEGORIES
                )
                lemmas = (morpheme.dictionary_form(), morpheme.normalized_form()) if is_word else ()
                yield Token(morpheme.surface(), offset + morpheme.begin(), lemmas, morpheme.reading_form())

    return lambda sentence: list(iter_tokens(sentence))


@cache
def _load_jieba() -> Tokenizer:
    with warnings.catch_warnings(action="ignore"):  # Its source has invalid escape sequences.
        import jieba

    tokenizer = jieba.Tokenizer()
    # `initialize` would log to stderr, and unmarshal a cache from the shared temporary directory.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return lambda sentence: [Token(text, start, (text,)) for text, start, _ in tokenizer.tokenize(sentence)]
