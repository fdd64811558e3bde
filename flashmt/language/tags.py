"""BCP 47 language tags and their English names."""

lazy import langcodes

from flashmt.errors import FlashmtError

_TAGS_AND_NAMES = """
    af Afrikaans, ar Arabic, bg Bulgarian, bn Bengali, bs Bosnian, ca Catalan, cs Czech, cy Welsh,
    da Danish, de German, el Greek, en English, eo Esperanto, es Spanish, et Estonian, fa Persian,
    fi Finnish, fil Filipino, fr French, ga Irish, grc Ancient Greek, he Hebrew, hi Hindi, hr Croatian,
    hu Hungarian, id Indonesian, is Icelandic, it Italian, ja Japanese, ko Korean, la Latin, lt Lithuanian,
    lv Latvian, mk Macedonian, ms Malay, nb Norwegian, nl Dutch, pl Polish, pt Portuguese, ro Romanian,
    ru Russian, sa Sanskrit, sk Slovak, sl Slovenian, sr Serbian, sv Swedish, sw Swahili, ta Tamil, th Thai,
    tr Turkish, uk Ukrainian, ur Urdu, vi Vietnamese, yue Cantonese, zh Chinese
"""
LANGUAGE_NAMES = frozendict(entry.strip().partition(" ")[::2] for entry in _TAGS_AND_NAMES.split(","))
"""English names, by primary language subtag."""

_TAG_BY_NAME = frozendict({name.lower(): tag for tag, name in LANGUAGE_NAMES.items()}, tagalog="fil")
_BASE_LANGUAGE_ALIASES = frozendict(no="nb", cmn="zh")
_MAX_TAG_LENGTH = 35  # RFC 5646, section 4.4.1


def normalize_language_tag(text: str) -> str:
    """Return the canonical BCP 47 tag for a tag or English name: "pt_br" is "pt-BR", and "Spanish" is "es".

    Raises:
        FlashmtError: `text` is neither.
    """
    text = text.strip()
    if text in LANGUAGE_NAMES:
        return text
    if tag := find_tag_by_name(text):
        return tag
    if len(text) > _MAX_TAG_LENGTH or not text.isascii() or not langcodes.tag_is_valid(text):
        raise FlashmtError(
            f"“{text[:_MAX_TAG_LENGTH]}” is not a language. Give a BCP 47 tag, such as es, ja or pt-BR."
        )
    return langcodes.standardize_tag(text)


def find_tag_by_name(name: str) -> str | None:
    """Return the tag of the language with the English `name`, ignoring case, or None."""
    return _TAG_BY_NAME.get(name.lower())


def get_base_language(tag: str) -> str:
    """Return the primary language subtag of a normalized `tag`: "pt" for "pt-BR"."""
    subtag = tag.partition("-")[0]
    return _BASE_LANGUAGE_ALIASES.get(subtag, subtag)


def get_language_name(tag: str) -> str:
    """Return a name for a normalized `tag`, such as "Portuguese (BR)", or `tag` if none is known."""
    name = LANGUAGE_NAMES.get(get_base_language(tag))
    qualifier = tag.partition("-")[2]
    return tag if name is None else f"{name} ({qualifier})" if qualifier else name
