"""The article with which a noun is cited, and the gender that an article shows."""

import re

from flashmt.dictionary.grammar import PLURAL_GENDER
from flashmt.language.rules import get_language_rules
from flashmt.language.tags import get_base_language

_GENDER_BY_INITIAL = frozendict(m="masculine", f="feminine", n="neuter", c="common")
_PLURAL_ARTICLE_BY_LANGUAGE = frozendict(de="die", fr="les", nl="de")
_VOWELS = "aeiouàáâèéêìíîïòóôùúûœ"
# The article that replaces the usual one: the genders and the start of the nouns that take it.
_ARTICLE_VARIANTS_BY_LANGUAGE = frozendict(
    ca=[("mf", re.compile("h?[aeoàèéòó]"), "l'"), ("m", re.compile(f"h?[iuíú](?![{_VOWELS}])"), "l'")],
    # A stressed first "a": it has an accent, or the word has two syllables and no other accent.
    es=[("f", re.compile(r"h?á|h?a[iu]?[^aeiouáéíóú]+[iu]?[aeo]$"), "el")],
    # Whether an "h" is mute depends on the word, so those nouns take the indefinite article, which never
    # elides. So do those with a vowel, since "l'" hides the gender.
    fr=[("m", re.compile(f"[h{_VOWELS}]"), "un"), ("f", re.compile(f"[h{_VOWELS}]"), "une")],
    it=[
        ("m", re.compile(f"s[^{_VOWELS}]|[xyz]|gn|p[sn]|i[aeou]"), "lo"),
        ("m", re.compile(f"h?[{_VOWELS}]"), "un"),
        ("f", re.compile(f"h?[{_VOWELS}]"), "un'"),
    ],
)


def add_article(noun: str, gender: str, language: str) -> str:
    """Return `noun` with the article for its `gender`, or alone if `language` has none."""
    base_language = get_base_language(language)
    if gender == PLURAL_GENDER:
        article = _PLURAL_ARTICLE_BY_LANGUAGE.get(base_language, "")
    else:
        article = get_language_rules(language).article_by_gender.get(gender[:1], "")
        for genders, pattern, variant in _ARTICLE_VARIANTS_BY_LANGUAGE.get(base_language, ()):
            if article and gender[0] in genders and pattern.match(noun.lower()):
                article = variant
                break
    return f"{article}{noun}" if article.endswith("'") else f"{article} {noun}".lstrip()


def infer_article_gender(article: str, noun: str, language: str | None) -> str:
    """Return the only gender with which `noun` is cited with `article`, or ""."""
    if not (article and language):
        return ""
    genders = [
        gender
        for gender in _GENDER_BY_INITIAL.values()
        if add_article(noun, gender, language).removesuffix(noun).strip() == article.lower()
    ]
    return genders[0] if len(genders) == 1 else ""
