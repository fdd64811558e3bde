"""The rules of each language, as data."""

from dataclasses import dataclass, replace
from typing import Literal

from flashmt.language.tags import get_base_language

type Romanization = Literal["romaji", "pinyin"]


@dataclass(frozen=True)
class LanguageRules:
    """The rules of one language. The defaults apply to a language without an entry."""

    articles: tuple[str, ...] = ()
    """The words that precede a noun on a card, in lower case. An elided one ends in an apostrophe."""
    article_by_gender: frozendict[str, str] = frozendict()
    """The article with which a noun of gender "m", "f", "n" or "c" (common) is cited."""
    infinitive_markers: tuple[str, ...] = ()
    """The words that precede a verb on a card."""
    has_optional_articles: bool = False
    """Whether a learner of the language may omit an article, because it marks no gender."""
    lowercase_by_capital: frozendict[str, str] = frozendict({"İ": "i"})
    """The exceptions to `str.lower`."""
    equivalent_spellings: frozendict[str, str] = frozendict()
    """Maps each variant of a lowercase letter to the spelling by which it is compared."""
    spellings_in_capitals: frozendict[str, str] = frozendict()
    """Maps each letter or mark of lowercase NFD text that capitals lack to its spelling there."""
    keyboard_substitutes: frozendict[str, str] = frozendict()
    """Maps a lowercase letter to the digraph that replaces it on other keyboards, which is an accent slip."""
    optional_mark_regex: str = ""
    """Matches one mark that ordinary writing omits, in lowercase NFD text."""
    romanization: Romanization | None = None
    """The Latin input system that is accepted in typed answers."""
    subject_pronouns: tuple[str, ...] = ()
    """The words that label the rows of a conjugation table."""
    function_words: tuple[str, ...] = ()
    """Other pronouns, possessives and prepositions. A slash between two of them joins only those words."""
    number_words: tuple[str, ...] = ()
    word_by_placeholder: frozendict[str, str] = frozendict()
    """The word that is spoken for each abbreviation of a verb's object."""


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_CYRILLIC_STRESS_REGEX = "(?<=[аеиоуыэюяіїєъ\u0308])[\u0300\u0301]"
_ARABIC_VOWEL_REGEX = "[\u064b-\u0652\u0670]"
_NORDIC_SUBSTITUTES = frozendict({"æ": "ae", "ø": "oe", "å": "aa"})

# Not after "c", where the acute makes the letter "ć".
_SOUTH_SLAVIC_RULES = LanguageRules(
    optional_mark_regex="(?<=[aeiourаеиоур])[\u0300\u0301\u0304\u030f\u0311\u0302]"
)
_TURKIC_RULES = LanguageRules(lowercase_by_capital=frozendict({"I": "ı", "İ": "i"}))
_PERSIAN_RULES = LanguageRules(
    equivalent_spellings=frozendict({"ي": "ی", "ى": "ی", "ك": "ک", "ـ": ""}),
    optional_mark_regex=_ARABIC_VOWEL_REGEX,
)
_VOWEL_LENGTH_RULES = LanguageRules(optional_mark_regex="[\u0304\u0306]")

_RULES_BY_LANGUAGE = frozendict(
    ar=LanguageRules(
        equivalent_spellings=frozendict({"ٱ": "ا", "ـ": ""}), optional_mark_regex=_ARABIC_VOWEL_REGEX
    ),
    az=_TURKIC_RULES,
    be=LanguageRules(optional_mark_regex=_CYRILLIC_STRESS_REGEX),
    bg=LanguageRules(optional_mark_regex=_CYRILLIC_STRESS_REGEX),
    bs=_SOUTH_SLAVIC_RULES,
    ca=LanguageRules(("el", "la", "l'", "els", "les", "un", "una"), frozendict(m="el", f="la")),
    cs=LanguageRules(function_words=("to",)),
    da=LanguageRules(
        ("en", "et"),
        frozendict(c="en", n="et"),
        ("at",),
        keyboard_substitutes=_NORDIC_SUBSTITUTES,
        number_words=("to",),
    ),
    de=LanguageRules(
        ("der", "die", "das", "ein", "eine"),
        frozendict(m="der", f="die", n="das"),
        word_by_placeholder=frozendict(etw="etwas", jdm="jemandem", jdn="jemanden", jds="jemandes"),
        spellings_in_capitals=frozendict({"ß": "ss"}),
        keyboard_substitutes=frozendict({"ä": "ae", "ö": "oe", "ü": "ue"}),
        subject_pronouns=_split_words("ich du er sie es wir ihr"),
        function_words=_split_words(
            """mein dein sein meine deine seine ihre mich dich sich mir dir ihm ihn den dem einen jdn jdm etw
            jemanden jemandem etwas an auf aus bei für in mit nach über um von zu"""
        ),
    ),
    el=LanguageRules(
        ("ο", "η", "το", "οι", "τα"),
        frozendict(m="ο", f="η", n="το"),
        spellings_in_capitals=frozendict({"\u0301": ""}),
    ),
    en=LanguageRules(
        ("the", "a", "an"),
        infinitive_markers=("to",),
        has_optional_articles=True,
        word_by_placeholder=frozendict(sb="somebody", sth="something"),
        subject_pronouns=_split_words("i you he she it we they"),
        function_words=_split_words(
            """my your his her its our their one's me him us them myself yourself himself herself oneself
            someone somebody something someone's sb sth this that these those
            about at by down for from in into of off on out over up with"""
        ),
        number_words=_split_words(
            """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
            sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
            hundred thousand million"""
        ),
    ),
    es=LanguageRules(
        ("el", "la", "los", "las", "un", "una", "unos", "unas"),
        frozendict(m="el", f="la"),
        subject_pronouns=_split_words("yo tú vos él ella usted nosotros vosotros ellos ellas ustedes"),
        function_words=_split_words(
            "mi tu su mis tus sus me te se le lo algo alguien este esta a al con de del en para por"
        ),
    ),
    fa=_PERSIAN_RULES,
    fil=LanguageRules(optional_mark_regex="[\u0300-\u0302]"),
    fr=LanguageRules(
        ("le", "la", "l'", "les", "un", "une"),
        frozendict(m="le", f="la"),
        word_by_placeholder=frozendict(
            qch="quelque chose", qn="quelqu'un", qqch="quelque chose", qqn="quelqu'un"
        ),
        equivalent_spellings=frozendict({"œ": "oe", "æ": "ae"}),
        subject_pronouns=_split_words("je j' tu il elle nous vous ils elles"),
        function_words=_split_words(
            "mon ton son ma ta sa mes tes ses votre me te se qn qch ce cette à au de du en pour sur"
        ),
    ),
    grc=_VOWEL_LENGTH_RULES,
    he=LanguageRules(
        equivalent_spellings=frozendict({"׳": "'", "״": '"', "־": "-"}),
        optional_mark_regex="[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]",
    ),
    hi=LanguageRules(optional_mark_regex="(?<=[कखगजफ])\u093c"),  # The nukta of a loanword.
    hr=replace(_SOUTH_SLAVIC_RULES, function_words=("to",)),
    it=LanguageRules(
        ("il", "lo", "la", "l'", "i", "gli", "le", "un", "uno", "una", "un'"),
        frozendict(m="il", f="la"),
        subject_pronouns=_split_words("io tu lui lei noi voi loro"),
        function_words=_split_words("mio tuo suo mia tua sua mi ti si qualcuno qualcosa a da di in con per"),
    ),
    ja=LanguageRules(equivalent_spellings=frozendict({"〜": "", "~": ""}), romanization="romaji"),
    la=_VOWEL_LENGTH_RULES,
    lt=LanguageRules(optional_mark_regex="[\u0300\u0301\u0303]"),
    mk=LanguageRules(optional_mark_regex=_CYRILLIC_STRESS_REGEX),
    nb=LanguageRules(
        ("en", "ei", "et"),
        frozendict(m="en", f="ei", n="et"),
        ("å",),
        keyboard_substitutes=_NORDIC_SUBSTITUTES,
        number_words=("to",),
    ),
    nl=LanguageRules(("de", "het", "een"), frozendict(m="de", f="de", c="de", n="het")),
    pl=LanguageRules(function_words=("to",)),
    pt=LanguageRules(
        ("o", "a", "os", "as", "um", "uma"),
        frozendict(m="o", f="a"),
        subject_pronouns=_split_words("eu tu você ele ela nós vós vocês eles elas"),
        function_words=_split_words("meu teu seu minha tua sua me te se algo alguém com de em para por"),
    ),
    ro=LanguageRules(infinitive_markers=("a",), equivalent_spellings=frozendict({"ş": "ș", "ţ": "ț"})),
    ru=LanguageRules(
        optional_mark_regex=f"{_CYRILLIC_STRESS_REGEX}|(?<=е)\u0308",
        subject_pronouns=_split_words("я ты он она оно мы вы они"),
        function_words=_split_words("мой твой свой его её ваш в на с к о по из за"),
    ),
    sk=LanguageRules(function_words=("to",)),
    sl=replace(_SOUTH_SLAVIC_RULES, function_words=("to",)),
    sr=replace(_SOUTH_SLAVIC_RULES, function_words=("to",)),
    sv=LanguageRules(("en", "ett"), frozendict(c="en", n="ett"), ("att",)),
    tr=replace(_TURKIC_RULES, optional_mark_regex="\u0302"),
    uk=LanguageRules(optional_mark_regex=_CYRILLIC_STRESS_REGEX),
    ur=_PERSIAN_RULES,
    vi=LanguageRules(function_words=("to",)),
    zh=LanguageRules(romanization="pinyin"),
)
_DEFAULT_RULES = LanguageRules()

ALL_LANGUAGE_RULES = tuple(_RULES_BY_LANGUAGE.values())


def get_language_rules(language: str | None) -> LanguageRules:
    """Return the rules for the tag `language`."""
    return _RULES_BY_LANGUAGE.get(get_base_language(language or ""), _DEFAULT_RULES)
