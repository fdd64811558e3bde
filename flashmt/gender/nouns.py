"""The nouns of a word list, with the articles that tell their gender."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from flashmt.language.headwords import extract_headword
from flashmt.language.rules import get_language_rules

_MIN_NOUNS_PER_ARTICLE = 2
_MIN_ARTICLE_SHARE = 0.05
_MAX_ARTICLE_COUNT = 9  # The quiz has a digit key for each.
_MAX_TEXT_LENGTH = 200
_NOUN_REGEX = r"[^\W\d_][\w\u0300-\u036f-]*"
_ARTICLE_REGEX = r"[^\W\d_]{1,4}"
# "der Hund, -e" and "der Hund (animal)", but not "el fin de semana", whose ending is not its noun's.
_LEADING_ARTICLE_PATTERN = re.compile(
    rf"(?P<article>{_ARTICLE_REGEX}) +(?P<noun>{_NOUN_REGEX}) *(?:$|[,;(\[\n]|/ )"
)
_TRAILING_ARTICLE_PATTERN = re.compile(rf"(?P<noun>{_NOUN_REGEX})(?:, *| *\()(?P<article>{_ARTICLE_REGEX})\b")
_PLURAL_MARK_PATTERN = re.compile(r"[(\[](?:only |nur )?pl(?:ural)?\.?(?: only)?[)\]]", re.IGNORECASE)


class WordRow(NamedTuple):
    """A note's word and meaning as plain text, and the text of its article field, if any."""

    note_id: int
    word: str
    meaning: str
    article: str = ""


class Noun(NamedTuple):
    """A noun without its article, and the note that it is from."""

    note_id: int
    article: str
    word: str
    meaning: str


def extract_nouns(rows: Iterable[WordRow], language: str | None) -> list[Noun]:
    """Return each distinct noun of `rows` that has exactly one of the list's main articles, in order.

    In a `language` whose articles are not listed, they are the short words that often precede one other word.
    The result is empty unless there are at least two.
    """
    rules = get_language_rules(language)
    nouns = [noun for row in rows if (noun := _parse_noun(row, rules.articles))]
    counts = Counter(noun.article for noun in nouns)
    # A list cites its nouns with one series, such as "le" and "la". Plural and indefinite forms are others.
    cited_counts = Counter({article: counts[article] for article in rules.article_by_gender.values()})
    counts = cited_counts if 2 * cited_counts.total() >= counts.total() else counts - cited_counts
    min_count = max(_MIN_NOUNS_PER_ARTICLE, 0 if rules.articles else _MIN_ARTICLE_SHARE * counts.total())
    articles = {article for article, count in counts.most_common(_MAX_ARTICLE_COUNT) if count >= min_count}
    nouns_by_word: defaultdict[str, list[Noun]] = defaultdict(list)
    for noun in nouns:
        if noun.article in articles:
            nouns_by_word[noun.word.lower()].append(noun)
    nouns = [
        first for first, *others in nouns_by_word.values() if all(first[1] == other[1] for other in others)
    ]
    has_genders = len({noun.article for noun in nouns}) > 1 and (
        rules.article_by_gender or not rules.articles
    )
    return nouns if has_genders else []


def _parse_noun(row: WordRow, articles: tuple[str, ...]) -> Noun | None:
    """Parse "der Hund", "Hund, der", or "Hund" with "der" as its article field or its whole meaning."""
    word = unicodedata.normalize("NFC", row.word[:_MAX_TEXT_LENGTH]).replace("\xa0", " ")
    if not articles and row.meaning.startswith("to "):  # The short word is an infinitive marker.
        return None
    if _PLURAL_MARK_PATTERN.search(f"{word} {row.meaning}"):
        return None
    is_article_meaning = row.meaning.lower() in articles
    if article := row.meaning if is_article_meaning else row.article:
        word = f"{article} {extract_headword(word.removeprefix(f'{article} '), None)}"
    match = _LEADING_ARTICLE_PATTERN.match(word) or (
        _TRAILING_ARTICLE_PATTERN.match(word) if articles else None
    )
    if match is None or (articles and match["article"].lower() not in articles):
        return None
    return Noun(
        row.note_id, match["article"].lower(), match["noun"], "" if is_article_meaning else row.meaning
    )
