"""The kind and caption of each field that a card shows beside its answer, inferred from the field's name."""

import re
from functools import lru_cache

from flashmt.rendering.field_roles import FieldRole, infer_field_role, tokenize_name
from flashmt.rendering.rendered_card import ExtraKind
from flashmt.text import escape_control_characters

# Without diacritics, which `tokenize_name` removes.
_EXAMPLE_KEYWORDS = frozenset(
    """example examples sentence sentences context usage beispiel beispiele beispielsatz satz exemple exemples
    ejemplo ejemplos frase oracion esempio exemplo voorbeeld przykład пример 例文 例句 예문 مثال""".split()  # noqa: SIM905
)
_KEYWORDS_BY_KIND = {
    ExtraKind.ARTICLE: "article artikel articulo articolo artigo lidwoord",
    ExtraKind.GRAMMAR: "gender genus geschlecht genero genre pos speech wortart aspect 品詞 词性",
    ExtraKind.FORM: """plural plurals pl pluriel plurale mehrzahl feminine masculine past participle perfect
        preterite genitive comparative superlative conjugation forms traditional""",
    ExtraKind.NOTE: "note notes comment comments extra hint mnemonic type category topic thema audio image",
}
_KIND_BY_KEYWORD = {word: kind for kind, words in _KEYWORDS_BY_KIND.items() for word in tokenize_name(words)}
_TRANSLATION_KEYWORDS = frozenset(
    tokenize_name(
        "translation ubersetzung traduction traduccion traduzione traducao vertaling перевод 訳 翻译"
    )
)
_GENERATED_NAME_PATTERN = re.compile(r"(?:column|field) ?\d+", re.I)
_IDENTIFIER_PATTERN = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]")
_ABBREVIATION_BY_CAPTION = {"plural": "pl.", "pl": "pl.", "feminine": "fem.", "masculine": "masc."}


@lru_cache(maxsize=1024)
def infer_extra_kind(name: str) -> ExtraKind:
    """Return the kind of the field `name`."""
    if _GENERATED_NAME_PATTERN.fullmatch(name):
        return ExtraKind.UNNAMED
    words = tokenize_name(name)
    if not _EXAMPLE_KEYWORDS.isdisjoint(words):
        roles = set(map(infer_field_role, words))
        if FieldRole.READING in roles:
            return ExtraKind.EXAMPLE_READING
        return ExtraKind.TRANSLATION if FieldRole.BACK in roles else ExtraKind.EXAMPLE
    if kind := next(filter(None, map(_KIND_BY_KEYWORD.get, words)), None):
        return kind
    if not _TRANSLATION_KEYWORDS.isdisjoint(words):
        return ExtraKind.TRANSLATION
    match infer_field_role(name):
        case FieldRole.READING:
            return ExtraKind.READING
        case FieldRole.BACK:
            return ExtraKind.DEFINITION
    return ExtraKind.OTHER


@lru_cache(maxsize=1024)
def build_extra_caption(name: str) -> str:
    """Return the caption of the field `name`, or "" if its position says what it is.

    A name such as "PAOverrideText" is an identifier, which would tell a learner nothing.
    """
    kind = infer_extra_kind(name)
    if kind is ExtraKind.FORM:
        caption = _IDENTIFIER_PATTERN.sub(lambda match: f"{match[0][0]} {match[0][1:]}", name).lower()
    elif kind is ExtraKind.OTHER and not _IDENTIFIER_PATTERN.search(name):
        caption = name
    else:
        return ""
    caption = escape_control_characters(" ".join(caption.replace("_", " ").rstrip(":").split()))
    return _ABBREVIATION_BY_CAPTION.get(caption, caption)
