"""The most frequent lemmas of a language."""

lazy import wordfreq

from flashmt.language.frequency import get_frequency_list_code
from flashmt.language.lemmas import get_lemma


def list_frequent_lemmas(language: str, count: int) -> list[str]:
    """Return at most `count` lemmas of the tag `language`, in the order of their most frequent forms."""
    lemmas: dict[str, str] = {}
    for word in wordfreq.iter_wordlist(get_frequency_list_code(language) or language):
        if len(lemmas) >= count:
            break
        if not any(character.isdigit() for character in word) and word[0].isalpha():
            lemma = get_lemma(word, language)
            lemmas.setdefault(lemma.casefold(), lemma)
    return list(lemmas.values())
