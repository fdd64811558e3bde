"""The role of a table column or note field, inferred from its name."""

import re
from enum import Enum, auto
from functools import lru_cache

from flashmt.text import fold_spelling


class FieldRole(Enum):
    """The purpose of a column or field."""

    FRONT = auto()
    BACK = auto()
    LANGUAGE = auto()
    """The front or the back, depending on the column order."""
    READING = auto()
    """Used as the answer only if no column holds a meaning."""
    EXTRA = auto()
    ID = auto()
    GUID = auto()
    TAGS = auto()
    DECK = auto()
    BIDIRECTIONAL = auto()
    OCCURRENCES = auto()


# One language between each pair of commas, with its English name first.
_LANGUAGE_NAMES = """
    english englisch ingles anglais inglese engels angielski английский 英語 英语 英文 영어,
    spanish spanisch espanol espagnol spagnolo испанский,
    french franzosisch francais frances francese французский,
    german deutsch aleman allemand tedesco alemao немецкий, italian italiano italienisch italien,
    portuguese portugues portugiesisch, dutch nederlands, russian russisch ruso russe русский, polish polski,
    czech cestina, swedish svenska, norwegian norsk, danish dansk, finnish suomi, greek, latin latein,
    turkish turkce, arabic, hebrew, persian, hindi, chinese mandarin chinesisch 中文,
    japanese japanisch 日本語,
    korean 한국어, vietnamese, thai, indonesian, romanian, hungarian magyar, ukrainian українська, swahili,
    cantonese, catalan, croatian, serbian, slovak, slovenian, bulgarian, lithuanian, latvian, estonian,
    icelandic, irish, welsh, esperanto, tagalog, filipino, malay, bengali, urdu, tamil, afrikaans
"""
# Without diacritics, which `tokenize_name` removes.
_KEYWORDS_BY_ROLE = {
    FieldRole.FRONT: """
        front question prompt term word words expression vocab vocabulary phrase headword lemma
        entry infinitive country kanji hanzi character simplified q wort begriff frage vorderseite
        vokabel mot terme recto palabra termino pregunta anverso parola domanda palavra frente
        pergunta woord слово вопрос 単語 表面 漢字 单词 词语 汉字 正面 단어
        słowo słowko slovo slovicko kelime sozcuk ord glosa sana szo cuvant λεξη الكلمة كلمة מילה
        單字 單詞 词汇 生词 語彙
    """,
    FieldRole.BACK: """
        back answer definition definitions meaning meanings translation translations gloss glossary
        capital response bedeutung ubersetzung antwort ruckseite traduction reponse sens verso
        significado traduccion definicion respuesta reverso significato traduzione risposta traducao
        resposta vertaling betekenis перевод ответ значение 意味 裏面 訳 意思 释义 翻译 背面 뜻 의미
        tłumaczenie znaczenie preklad vyznam anlam anlamı ceviri oversattning oversettelse betydelse
        kaannos jelentes traducere переклад значення μεταφραση المعنى معنى الترجمة ترجمة תרגום nghia
        翻譯 解釋 解释 词义 和訳
    """,
    FieldRole.LANGUAGE: f"{_LANGUAGE_NAMES} source target foreign native",
    FieldRole.READING: """
        reading readings pronunciation pinyin romaji kana hiragana katakana furigana ipa phonetic
        romanization romanisation transliteration transcription aussprache lesung 読み 拼音
    """,
    FieldRole.EXTRA: """
        example examples sentence sentences note notes comment comments extra hint context usage
        gender article plural pos speech type class category topic level lesson chapter unit audio
        sound image picture frequency date added created due status mnemonic beispiel artikel
        exemple ejemplo esempio past participle conjugation 例文 例句 traditional wortart lektion thema
    """,
    FieldRole.ID: "id key no nr num number index rank row uuid # № 序号 编号 番号 번호",
    FieldRole.GUID: "guid",
    FieldRole.TAGS: "tag tags labels",
    FieldRole.DECK: "deck",
    FieldRole.OCCURRENCES: "occurrences occurrence occurences",
}
_CAMEL_CASE_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])")


def tokenize_name(name: str) -> list[str]:
    """Return the words of `name`, split also at camel case, in lower case and without diacritics."""
    return re.findall(r"[^\W\d_]+|[#№]", fold_spelling(_CAMEL_CASE_BOUNDARY_PATTERN.sub(" ", name)))


_ROLE_BY_KEYWORD = {word: role for role, names in _KEYWORDS_BY_ROLE.items() for word in tokenize_name(names)}
_LANGUAGE_BY_KEYWORD = {
    word: names.split()[0] for names in _LANGUAGE_NAMES.split(",") for word in tokenize_name(names)
}
_PARENTHESIZED_PATTERN = re.compile(r"(?<=\S)\s?[(（][^()（）]*[)）]$")
# "Example translation" is an extra, "word id" an id, "English word" a language.
_ROLE_PRECEDENCE = (
    FieldRole.GUID,
    FieldRole.ID,
    FieldRole.EXTRA,
    FieldRole.READING,
    FieldRole.BACK,
    FieldRole.LANGUAGE,
    FieldRole.FRONT,
)


@lru_cache(maxsize=1024)
def infer_field_role(name: str) -> FieldRole | None:
    """Return the role that the keywords in `name` indicate, or None if there is none."""
    words = tokenize_name(name)
    if words == ["both", "ways"]:
        return FieldRole.BIDIRECTIONAL
    if len(words) == 1:
        return _ROLE_BY_KEYWORD.get(words[0])
    roles = {_ROLE_BY_KEYWORD.get(word) for word in words} if len(words) <= 4 else set()
    return next((role for role in _ROLE_PRECEDENCE if role in roles), None)


def is_known_column_name(name: str) -> bool:
    """Return whether every word of `name` is a column keyword, which is rare in a card's text."""
    name = _PARENTHESIZED_PATTERN.sub("", name)  # As in "Japanese (short)".
    words = [word for word in tokenize_name(name) if word not in ("of", "part", "in", "side", "text", "name")]
    return bool(words) and all(word in _ROLE_BY_KEYWORD for word in words) and not any(map(str.isdigit, name))


def find_language(name: str) -> str | None:
    """Return the lowercase English name of the language that the single word `name` denotes, or None."""
    return _LANGUAGE_BY_KEYWORD.get(" ".join(tokenize_name(name[:50])))


def is_language_name(name: str) -> bool:
    """Return whether `name` is a language's name, with an optional qualifier as in "Chinese (Simplified)"."""
    return find_language(_PARENTHESIZED_PATTERN.sub("", name)) is not None
