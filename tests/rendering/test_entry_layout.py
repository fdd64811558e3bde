import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flashmt.language.detection import DeckLanguages
from flashmt.rendering.entry_layout import lay_out_entry, render_gap_card
from flashmt.rendering.notetype import CardTemplate, NoteType, build_table_note_type
from flashmt.rendering.rendered_card import get_line_text
from flashmt.rendering.renderer import render_card

GERMAN = DeckLanguages("de", "en")
JAPANESE = DeckLanguages("ja", "en")
HOUSE = {
    "front": "das Haus",
    "back": "house",
    "translation": "The houses are old.",
    "example": "Die Häuser sind alt.",
    "plural": "die Häuser",
}


def render_row(row, ordinal=0):
    names = list(row)
    return render_card(build_table_note_type(names, *names[:2]), list(row.values()), ordinal)


def list_revealed_lines(card, languages):
    layout = lay_out_entry(card, languages)
    return [get_line_text(line) for block in layout[1:] for line in block]


def list_marked_texts(card, languages):
    lines = lay_out_entry(card, languages).answer_details
    return [text for line in lines for text, style in line if style.underline]


def render_gap(row, languages=GERMAN):
    return render_gap_card(render_row(row), languages, only_if_word_is_asked=False)


@pytest.mark.parametrize(
    ("ordinal", "expected"),
    [(0, ["das Haus", "pl. die Häuser", "house"]), (1, ["house", "das Haus", "pl. die Häuser"])],
)
def test_entry_has_forms_with_word_and_translation_below_example(ordinal, expected):
    lines = list_revealed_lines(render_row(HOUSE, ordinal), GERMAN)
    assert lines == [*expected, "", "Die Häuser sind alt.", "The houses are old."]


def test_entry_hides_article_and_reading_when_unrevealed():
    card = render_row({"word": "Tisch", "meaning": "table", "article": "der", "IPA": "tɪʃ"})
    assert list(map(get_line_text, lay_out_entry(card, GERMAN).question)) == ["Tisch"]
    assert list_revealed_lines(card, GERMAN) == ["der Tisch", "tɪʃ", "table"]


def test_entry_omits_reading_when_equal_to_word():
    card = render_row({"front": "はい", "back": "yes", "reading": "はい"})
    assert list_revealed_lines(card, JAPANESE) == ["はい", "yes"]


def test_entry_has_no_field_names_when_template_falls_back():
    row = {
        "Word": "猫",
        "PrimaryDefinition": "cat",
        "WordReading": "猫[ねこ]",
        "WordReadingHiragana": "ねこ",
        "Sentence": "黒い<b>猫</b>だ。",
        "SentenceReading": "黒[くろ]い 猫[ねこ]だ。",
        "PAOverrideText": "ネ↓コ",
    }
    template = CardTemplate("Card", "<script>show('{{Word}}')</script>", "")
    card = render_card(NoteType("Mining", tuple(row), (template,), anki_id=1), list(row.values()), 0)
    assert list_revealed_lines(card, JAPANESE) == [
        *("猫", "ねこ", "cat", ""),
        *("黒い猫だ。", "くろいねこだ。", "", "ネ↓コ"),
    ]


def test_entry_keeps_caption_when_value_needs_it():
    card = render_row({"front": "go", "back": "gehen", "PastParticiple": "gone", "Register": "neutral"})
    assert card.back.text == "gehen\npast participle gone\nRegister neutral"


@pytest.mark.parametrize("languages", [DeckLanguages("es", "en", word_on_back=True), DeckLanguages()])
def test_entry_finds_example_when_columns_are_unnamed(languages):
    texts = ["dog", "el perro", "noun", "My pet barks a lot.", "Mi perro ladra mucho.", "m"]
    card = render_row({f"Column {index}": text for index, text in enumerate(texts, 1)})
    assert list_revealed_lines(card, languages)[:2] == ["dog", "el perro"]
    assert list_revealed_lines(card, languages)[3:] == [texts[4], texts[3], "", "noun · m"]
    assert list_marked_texts(card, languages) == ["perro"]


@pytest.mark.parametrize(
    ("language", "word", "example", "expected"),
    [
        ("es", "ser", "Yo <b>soy</b> de aquí.", ["soy"]),
        ("es", "sí", "Si quieres, sí.", ["sí"]),
        ("es", "poder", "No puedo pedirlo.", ["puedo"]),
        ("es", "por favor", "Por favor, por aquí.", ["Por favor"]),
        ("es", "el mar", "Amar es fácil.", []),
        ("es", "el/la amigo/a", "Es mi amiga.", ["amiga"]),
        ("fr", "l'eau", "Je bois de l’eau.", ["eau"]),
        ("de", "die Ansage, -n", "Hören Sie die Ansagen.", ["Ansagen"]),
        ("de", "kaufen", "Ich habe es gekauft.", ["gekauft"]),
        ("ru", "кни́га", "Я читаю книгу.", ["книгу"]),
        ("ar", "كِتَاب", "قرأت الكتاب أمس.", ["الكتاب"]),
        ("hi", "किताब", "यह किताब नई है।", ["किताब"]),
        ("ja", "食べる", "肉は食べません。", ["食べ"]),
        ("ja", "猫[ねこ]", "黒[くろ]い 猫[ねこ]だ。", ["猫", "[ねこ]"]),
        ("ko", "학교", "학교에 가요.", ["학교에"]),
    ],
)
def test_entry_marks_word_in_example(language, word, example, expected):
    card = render_row({"front": word, "back": "x", "example": example})
    assert list_marked_texts(card, DeckLanguages(language, "en")) == expected


def test_gap_card_asks_inflected_form_with_meaning_as_cue():
    card = render_gap(HOUSE)
    assert card.front.text == "Die [...] sind alt.\nThe houses are old.\n\nhouse"
    assert card.answer == "Häuser"
    assert card.back.text == "Die Häuser sind alt.\nThe houses are old.\n\ndas Haus\npl. die Häuser\nhouse"


@pytest.mark.parametrize("example", ["Haus um Haus.", "<b>Haus</b> um Haus."])
def test_gap_card_hides_every_occurrence(example):
    card = render_gap(HOUSE | {"example": example})
    assert card.front.text.startswith("[...] um [...].")
    assert card.answer == "Haus"


def test_gap_card_answer_keeps_furigana_for_typing():
    card = render_gap({"front": "猫", "back": "cat", "example": "黒い 猫[ねこ]だ。"}, JAPANESE)
    assert "ねこ" not in card.front.text
    assert card.answer == "猫[ねこ]"


def test_gap_card_plays_audio_only_on_back():
    card = render_gap(HOUSE | {"front": "das Haus [sound:haus.mp3]"})
    assert (card.front.sounds, card.back.sounds) == ((), ("haus.mp3",))


@pytest.mark.parametrize("example", ["", "Es regnet.", "Haus"])
def test_gap_card_is_plain_card_when_example_gives_no_context(example):
    assert render_gap(HOUSE | {"example": example}).front.text == "das Haus"


@settings(max_examples=60, derandomize=True)
@given(
    st.lists(
        st.lists(
            st.sampled_from([*"a猫 .,/́", "der ", "[ね]", "<b>", "</b>", "<br>", "[sound:a]"]), max_size=6
        ),
        min_size=6,
        max_size=6,
    )
)
def test_entry_keeps_note_text_for_any_fields(fragments):
    names = ["front", "back", "example", "reading", "article", "Column 6"]
    row = dict(zip(names, map("".join, fragments), strict=True)) | {"notes": "kept"}
    assert "kept" in "".join(list_revealed_lines(render_row(row), GERMAN))
    assert "kept" in render_gap(row).back.text


def test_gap_is_in_learned_language_when_unnamed_sentences_share_cognate():
    texts = ["Familie", "familie", "Wir sind eine Familie.", "Noi suntem o familie."]
    row = {f"Column {index}": text for index, text in enumerate(texts, 1)}
    assert render_gap(row, DeckLanguages("ro", "de", word_on_back=True)).front.text.startswith("Noi")
    assert render_gap(row, DeckLanguages("de", "ro")).front.text.startswith("Wir")
