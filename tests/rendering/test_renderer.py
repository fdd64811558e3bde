import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from flashmt.rendering.fields import convert_html_to_text, convert_text_to_html, is_normalized_plain_text
from flashmt.rendering.notetype import (
    BASIC_NOTE_TYPE,
    CLOZE_NOTE_TYPE,
    REVERSE_ORDINAL,
    CardTemplate,
    FieldMapping,
    NoteType,
    build_table_note_type,
)
from flashmt.rendering.renderer import render_card, render_uncached
from flashmt.text import escape_control_characters
from tests.support.note_files import read_test_bundle, render_bundle_cards


def render_test_card(front, back, *fields, css="", cloze=False):
    note_type = NoteType("Type", ("A", "B", "C"), (CardTemplate("Card", front, back),), cloze, css, 1)
    return render_card(note_type, fields, 0)


def render_front(html):
    return render_card(BASIC_NOTE_TYPE, [html, "x"], 0).front


@given(
    st.text(st.sampled_from("ab é<>&[]{}/\\*\n\t\x1b"), min_size=1).filter(lambda text: text == text.strip())
)
def test_plain_text_renders_unchanged(text):
    assert convert_html_to_text(convert_text_to_html(text)) == text
    assert (
        render_front(convert_text_to_html(text)).text
        == render_front(convert_text_to_html(text)).to_rich_text().plain
        == escape_control_characters(text)
    )


@given(st.lists(st.text("a >&\n", max_size=4), min_size=1, max_size=3))
def test_normalized_fields_equal_their_plain_text(fields):
    assert (
        not is_normalized_plain_text("\x1f".join(fields)) or list(map(convert_html_to_text, fields)) == fields
    )


def test_escape_codes_and_rich_markup_render_literally():
    for html in ("\x1b[31m[bold]x[/bold]\x9b", "<span>\x1b[31m[bold]x[/bold]\x9b</span>"):
        rich_text = render_front(html).to_rich_text()
        assert (rich_text.plain, rich_text.spans) == ("␛[31m[bold]x[/bold]\\x9b", [])


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("a <b>b</b>c<div>d</div><div><br></div><p>e</p>", "a bc\nd\n\ne"),
        ("<ol><li>a<ul><li>b</li></ul></li><li>c</li></ol>", "1. a\n   • b\n2. c"),
        ("<ruby>猫<rp>(</rp><rt>ねこ</rt><rp>)</rp></ruby>", "猫(ねこ)"),
        ("H<sub>2</sub>O, x<sup>2</sup>, 1<sup>er</sup>", "H₂O, x², 1er"),
        ("a<script>b</script><i hidden>c</i><i style='display: none'>d</i><!-- e -->", "a"),
        ("<ol start=3><li>a<li>b</ol>", "3. a\n4. b"),
        ("<pre>a\n  b</pre>", "a\n  b"),
        ("[sound:a.mp3]", "[audio]"),
        ("<img src='answer.png'>", "[image]"),
        ("[latex]$x^2$[/latex] [$]y[/$]", "$x^2$ $y$"),
        ("<div>" * 3000 + "deep", "deep"),
    ],
)
def test_html_renders_as_lines(html, text):
    assert render_front(html).text == text


def test_table_columns_align_with_wide_characters():
    lines = render_front(
        "<table><tr><td>日本語</td><td>x</td></tr><tr><td>ab</td><td>y</td></tr></table>"
    ).text.split("\n")
    assert [cell_len(line.partition("│")[0]) for line in lines] == [7, 7]


def test_emphasis_is_kept_and_colors_are_adjusted_for_contrast():
    rich_text = render_front(
        "<b>a</b><i>b</i><font color=red>c</font><span style='color: #000'>d</span>"
    ).to_rich_text()
    styles = {rich_text.plain[span.start : span.end]: span.style for span in rich_text.spans}
    assert styles["a"].bold
    assert styles["b"].italic
    assert styles["c"].color.triplet.red > 200 > styles["c"].color.triplet.green
    assert "d" not in styles or styles["d"].color is None


def test_local_media_are_listed_and_urls_ignored():
    side = render_front('<img src="a%20b.png"><img src="https://example.com/c.png">[sound:d&amp;e.mp3]')
    assert (side.images, side.sounds) == (("a b.png",), ("d&e.mp3",))


def test_reverse_card_shows_extras_below_answer():
    note_type = build_table_note_type(["word", "meaning", "example"], "word", "meaning")
    fields = ["perro", "dog", "Mi perro."]
    reverse = render_card(note_type, fields, REVERSE_ORDINAL)
    assert (reverse.front.text, reverse.back.text, reverse.answer) == (
        "dog",
        "perro\nMi perro.",
        "perro",
    )
    assert (
        note_type.list_card_ordinals(fields),
        note_type.list_card_ordinals(fields, include_reverse=True),
    ) == ([0], [0, 1])
    assert NoteType.from_dict(note_type.to_dict()) == note_type


def test_furigana_base_starts_after_last_space():
    rendered = render_test_card(
        "{{furigana:A}} {{furigana:B}}", "{{kana:A}}", "猫[ねこ]が 好[す]き", "I like cats"
    )
    assert (rendered.front.text, rendered.back.text) == ("猫(ねこ)が好(す)き I like cats", "ねこがすき")


def test_table_row_readings_are_dimmed():
    rich_text = render_front("猫[ねこ]が 好[す]き [sic]").to_rich_text()
    assert rich_text.plain == "猫[ねこ]が 好[す]き [sic]"
    assert [rich_text.plain[span.start : span.end] for span in rich_text.spans] == ["[ねこ]", "[す]"]


def test_back_omits_repeated_front():
    assert render_test_card("{{A}}", "{{A}}<br>{{B}}", "a", "b").back.text == "b"
    assert (
        render_test_card("{{A}}", "{{FrontSide}}<hr id=answer>{{B}}", "hotel", "hotel").back.text == "hotel"
    )
    assert (
        render_test_card("{{kanji:A}}", "{{furigana:A}}<hr id=answer>{{B}}", "猫[ねこ]", "cat").back.text
        == "猫(ねこ)\ncat"
    )


def test_hints_are_hidden_by_default():
    front = render_test_card("{{A}}{{hint:C}}", "{{B}}", "a", "b", "secret").front
    assert front.has_hints
    assert (front.text, front.to_rich_text(show_hints=True).plain) == (
        "a\n[C]",
        "a\nsecret",
    )


def test_template_sets_typed_answer_and_speech():
    rendered = render_test_card(
        "{{tts es_ES:A}}{{type:nc:B}}", "{{FrontSide}}", "casa", "<b>la&nbsp;casa</b>[sound:a.mp3]"
    )
    assert (rendered.typed_answer, rendered.ignores_diacritics, rendered.back.text) == (
        "la casa",
        True,
        "la casa",
    )
    assert rendered.front.speech == (("casa", "es_ES"),)


def test_stylesheet_hides_elements():
    css = ".card1 .q .answer { display: none } @media print { .q { display: none } }"
    assert (
        render_test_card(
            "<div class=q>{{A}} <i class=answer>{{B}}</i></div>", "{{B}}", "a", "b", css=css
        ).front.text
        == "a"
    )


@pytest.mark.parametrize(
    ("front", "back", "reason"),
    [
        ("<div id=q></div><script>q.innerText = '{{A}}'</script>", "{{B}}", "JavaScript"),
        ("Translate: <div hidden>{{A}}</div><script>show()</script>", "{{B}}", "JavaScript"),
        ("{{A}}", "{{FrontSide}}<script>write('{{B}}')</script>", "JavaScript"),
        ("{{A}}", "{{A}}<hr id=answer>Meaning: <div hidden>{{B}}</div><script>show()</script>", "JavaScript"),
        ("{{A}} <span id=x>{{B}}</span><script>hide(x)</script>", "{{A}} {{B}}", "gives the answer away"),
        ("<div hidden>{{A}}</div>", "{{B}}", "blank"),
        ("{{Gone}}", "{{B}}", "Gone"),
        ("{{#A}}{{A}}", "{{B}}", "never closes"),
    ],
)
def test_unsupported_template_falls_back_to_fields(front, back, reason):
    rendered = render_test_card(front, back, "perro", "dog")
    assert (rendered.front.text, rendered.back.text) == ("perro", "dog")
    assert reason in rendered.fallback_reason


TEMPLATE_PAIRS = [
    ("{{A}}", "{{FrontSide}}<hr id=answer>{{B}}"),
    ("<b>{{A}}</b> {x} {{hint:C}}", "{{A}}<ul><li>{{text:B}}{{#C}}<li><i>{{furigana:C}}</i>!{{/C}}</ul>"),
    ("{{A}}{{type:B}}", "{{FrontSide}}"),
    ("{{A}}<img src='{{C}}.png'>[sound:{{A}}.mp3]", "{{tts en_US:B}}"),
    ("<table><tr><td>{{A}}<td>x<tr><td>{{C}}<td>y</table>", "x<sup>{{B}}</sup>"),
    ("{{A}} {{Deck}}", "{{B}}{{#Tags}} tagged{{/Tags}}"),
    ("<script>show('{{A}}')</script>", "{{B}}"),
]
NOTE_TYPES = [
    NoteType("Type", ("A", "B", "C"), (CardTemplate("Card", *pair),), anki_id=1) for pair in TEMPLATE_PAIRS
]


FIELD_FRAGMENTS = [
    *"WWWW ]\xa0",
    "W}",
    "W>",
    "[sound:W]",
    '<img src="W">',
    '<img src="W%20">',
    "<br>",
    "<b>",
    "</b>",
    "<div>",
    "<rt>",
]


@settings(max_examples=150)
@given(st.lists(st.lists(st.sampled_from(FIELD_FRAGMENTS), max_size=4).map("".join), min_size=3, max_size=3))
@pytest.mark.slow
def test_cached_render_equals_uncached_render(fields):
    def describe_card(rendered):
        sides = [
            (side.text, side.lines, side.sounds, side.images, side.speech)
            for side in (rendered.front, rendered.back)
        ]
        return sides, rendered.answer, rendered.typed_answer, rendered.fallback_reason

    word_numbers = count(100)  # Distinct, because an uncached back omits lines that repeat the front.
    fields = [re.sub("W", lambda _: f"猫{next(word_numbers)}", field) for field in fields]
    for note_type in (*NOTE_TYPES, build_table_note_type("ABC", "A", "B")):
        cached = render_card(note_type, fields, 0, tags=["t"], deck="D")
        assert describe_card(cached) == describe_card(render_uncached(note_type, fields, 0, ["t"], "D"))


def test_field_mapping_replaces_template():
    note_type = NoteType("Type", ("A", "B"), (CardTemplate("Card", "{{A}}", "{{B}}"),), anki_id=1)
    assert (
        render_card(note_type.replace_field_mapping(FieldMapping(("B",), ("A",))), ["a", "b"], 0).front.text
        == "b"
    )


def test_cloze_numbers_generate_cards():
    text = "{{c1::a {{c3::b}}}} {{c1,4::c::hint}} {{c0::d}} {{c5::open"
    assert CLOZE_NOTE_TYPE.list_card_ordinals([text, ""]) == [0, 2, 3]
    rendered = render_card(CLOZE_NOTE_TYPE, [text, ""], 0)
    assert (rendered.front.text, rendered.answer, rendered.is_cloze) == (
        "[...] [hint] d {{c5::open",
        "a b, c",
        True,
    )


@pytest.mark.parametrize("text", ["{{c1::a}} {{c1::b}} {{c1::a}}", "{{c1::a}} {{c1::a::hint}}"])
def test_typed_cloze_answer_matches_anki(text, create_anki_collection):
    rendered = render_test_card("{{cloze:A}}{{type:cloze:A}}", "{{cloze:A}}", text, cloze=True)
    assert (
        rendered.typed_answer
        == render_card(CLOZE_NOTE_TYPE, [text], 0).answer
        == create_anki_collection().collection.extract_cloze_for_typing(text, 1)
    )


TEMPLATES = [
    "{{A}} {{#B}}has {{B}}{{^C}} only{{/C}}{{/B}}{{#C}}never{{/C}}",
    "{{ A }} {{text:B}} {{unknown:A}} <!-- {{Nothing}} -->",
    "{{=<% %>=}}<%A%> {{not a field}}",
    "{{A}} {{Tags}} {{Deck}} {{Subdeck}} {{Type}} {{Card}}",
    "{{kanji:A}} | {{kana:A}} | {{text:kanji:A}}",
]
CLOZES = [
    "{{c1::Ich}} habe {{c2::Hunger::feeling}} und {{c1::Durst}}",
    "{{c1::outer {{c2::inner}} end}} {{c1,3::both}}",
    "{{c2::<b>a</b>::b::c}} }} {{c1::x}}",
]


def test_card_text_matches_anki(create_anki_collection):
    anki = create_anki_collection()
    anki.add_note_type(
        "Many",
        "ABC",
        *((text, "{{B}} " + text.replace("{{=<% %>=}}<%A%> {{not a field}}", "")) for text in TEMPLATES),
    )
    anki.add_note(
        "日本[にほん]の 猫[ねこ] &amp; <i>co</i>",
        "<b>b</b>&nbsp;c",
        "<br>",
        note_type="Many",
        deck="A::B",
        tags=["t"],
    )
    anki.add_note_type(
        "Gaps",
        "AB",
        ("{{cloze:A}} {{#c2}}two{{/c2}} {{cloze-only:A}}", "{{cloze:A}} {{cloze-only:A}}"),
        cloze=True,
    )
    for text in CLOZES:
        anki.add_note(text, note_type="Gaps")
    bundle = read_test_bundle(anki.export_package())

    def extract_words(html):
        return convert_html_to_text(re.sub(r"(?s)<style.*?</style>", "", html)).split()

    assert len(bundle.cards) == len(TEMPLATES) + 7
    for bundle_card in bundle.cards:
        note, anki_card = bundle.notes[bundle_card.note], anki.collection.get_card(bundle_card.anki_id)
        fields, options = (
            note.fields.split("\x1f"),
            {"tags": note.tags.split(), "deck": bundle_card.deck_name},
        )
        rendered = render_card(
            bundle.note_types[note.note_type_index], fields, bundle_card.ordinal, **options
        )
        assert (rendered.front.text.split(), rendered.back.text.split()) == (
            extract_words(anki_card.question()),
            extract_words(anki_card.answer()),
        )


@pytest.mark.parametrize(
    "name", ["anki2-romanian-typein", "genanki-korean-media", "genanki-sanskrit", "modern-arabic-audio"]
)
def test_public_deck_text_matches_anki(name, public_data_directory, create_anki_collection):
    (anki := create_anki_collection()).import_package(
        path := public_data_directory / "decks" / f"{name}.apkg"
    )
    bundle = read_test_bundle(path)

    def extract_letters(text):
        return re.sub(r"\[\[type:.*?\]\]|\[anki:play.*?\]|\[audio\]|\[image\]|\s", "", text)

    for bundle_card, rendered in zip(bundle.cards, render_bundle_cards(bundle), strict=True):
        anki_card = anki.collection.get_card(bundle_card.anki_id)
        assert extract_letters(rendered.front.text) == extract_letters(
            convert_html_to_text(anki_card.question())
        )
        assert extract_letters(convert_html_to_text(anki_card.answer())).endswith(
            extract_letters(rendered.back.text)
        )


@pytest.mark.parametrize(
    ("field", "expected"),
    [("one<br>two", "one two"), ("<li>one<li>two", "one two"), ("<ruby>猫<rt>ねこ</rt></ruby>", "猫[ねこ]")],
)
def test_speech_keeps_word_boundaries_and_readings(field, expected):
    assert render_test_card("{{tts en_US:A}}", "{{B}}", field, "b").front.speech == ((expected, "en_US"),)
