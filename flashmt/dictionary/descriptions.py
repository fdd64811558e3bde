"""The text with which the commands and the app describe dictionaries, entries and senses."""

from flashmt.dictionary.entries import Entry, Sense
from flashmt.dictionary.index import DictionaryInfo
from flashmt.formats.tables.scripts import is_kana, is_pinyin
from flashmt.language.rules import get_language_rules
from flashmt.language.tags import get_language_name
from flashmt.text import pluralize

_MAX_CREDIT_LENGTH = 200


def describe_dictionary(info: DictionaryInfo) -> str:
    """Return the languages, the size and the credit of a dictionary, which is its title if that is long."""
    meanings = f", with meanings in {get_language_name(info.native_language)}" if info.native_language else ""
    credit = " ".join(info.credit.split()) if 0 < len(info.credit) <= _MAX_CREDIT_LENGTH else info.title
    credit_sentence = f" {credit.removesuffix('.')}." if credit != info.name else ""
    lacks_genders = bool(get_language_rules(info.language).article_by_gender) and not info.has_genders
    return (
        f"{pluralize(info.headword_count, 'word')} of {get_language_name(info.language)}{meanings}."
        + credit_sentence
        + " It gives no genders, so its nouns have no article." * lacks_genders
    )


def describe_grammar(entry: Entry) -> str:
    """Return the reading, the part of speech and the gender of `entry`."""
    reading = entry.reading
    if reading and not (is_kana(reading) or (entry.language.startswith("zh") and is_pinyin(reading))):
        reading = f"/{reading}/"
    grammar = ", ".join(filter(None, (entry.part_of_speech, entry.gender)))
    return "  ".join(filter(None, (reading, grammar)))


def describe_sense(sense: Sense) -> str:
    """Return one line with the pattern, the labels, the glosses and the note of `sense`."""
    parts = (
        sense.pattern and f"{sense.pattern}:",
        f"[{', '.join(sense.labels)}]" * bool(sense.labels),
        ", ".join(sense.glosses),
        sense.note and f"({sense.note})",
    )
    return " ".join(filter(None, parts))
