"""Cards whose style sheet decides what is visible, on the HTML that Anki generates and on flashmt's own."""

import pytest

from flashmt.rendering.html_layout import render_html
from flashmt.rendering.notetype import CardTemplate, NoteType
from flashmt.rendering.renderer import render_card

WRAPPED_FRONT = "<div class=back>{{FrontSide}}</div>"


def render_template(front, back, css, fields, *, cloze=False):
    note_type = NoteType("Type", ("A", "B"), (CardTemplate("Card", front, back),), cloze, css, anki_id=1)
    return render_card(note_type, fields, 0)


@pytest.mark.parametrize(
    ("hidden", "shown"),
    [
        ("display: none", "display: block"),
        ("visibility: hidden", "visibility: visible"),
        ("opacity: 0.0", "opacity: 1"),
        ("color: rgba(0, 0, 0, 0)", "color: red"),
        ("font-size: 0px", "font-size: 20px"),
    ],
)
def test_back_shows_answer_when_css_reveals_it_in_front_side(hidden, shown):
    css = f".back .answer {{ {shown} }} .answer {{ {hidden} }}"
    card = render_template("{{A}}<div class=answer>{{B}}</div>", WRAPPED_FRONT, css, ["perro", "dog"])
    assert (card.front.text, card.back.text, card.answer) == ("perro", "dog", "dog")


@pytest.mark.parametrize("display", ["ruby-text", "revert", "block", "initial"])
def test_back_shows_furigana_without_replaying_audio_when_css_reveals_it(display):
    css = f"rt {{ display: none }} .back rt {{ display: {display} }}"
    card = render_template("{{furigana:A}}{{B}}", WRAPPED_FRONT, css, ["猫[ねこ]だ", "[sound:a.mp3]"])
    assert (card.front.text, card.back.text, card.back.sounds) == ("猫だ", "猫(ねこ)だ", ())


def test_back_keeps_answer_equal_to_question_when_front_side_is_unchanged():
    card = render_template(
        "{{A}}", "{{FrontSide}}<br>{{B}}<br>noun", ".x { display: none }", ["taxi", "taxi"]
    )
    assert card.back.text == "taxi\nnoun"


def test_back_applies_style_element_of_front_side():
    front = "<style>.note { display: none }</style>{{A}}"
    back = "{{FrontSide}}<hr id=answer>{{B}}<div class=note>hidden</div>"
    assert render_template(front, back, "", ["perro", "dog"]).back.text == "dog"


@pytest.mark.parametrize(
    ("css", "attributes", "is_visible"),
    [
        (".a { display: none !important } .a { display: inline }", "", False),
        (".a { display: none ! IMPORTANT; display: inline } #b { display: inline }", "", False),
        (".a { display: none !important }", "style='display: inline'", False),
        (".a { display: none !important }", "style='display: inline !important'", True),
        (".a { display: inline !important } #b { display: none }", "", True),
        ("span.a { display: none } .a { display: inline }", "", False),
        ("span[id] { display: none } .a { display: inline }", "", False),
        (":is(.missing, #b) { display: none } p .a { display: inline }", "", False),
        ("span { display: inline } :where(#b) { display: none }", "", True),
        (".a { display: inline }", "hidden", True),
        ("p { visibility: hidden } .a { visibility: visible }", "", True),
        ("p { visibility: hidden } .a { color: red }", "", False),
        ("p { display: none } .a { display: inline }", "", False),
        ("p { font-size: 0 } .a { font-size: 2em }", "", False),
        (".a { font-size: 0.8em; opacity: 0.5; color: rgb(9, 0, 0) }", "", True),
    ],
)
def test_render_html_follows_cascade(css, attributes, is_visible):
    side, _ = render_html(f"<p><span class=a id=b {attributes}>text</span></p>", css)
    assert side.text == "text" * is_visible


@pytest.mark.parametrize("selector", [".cloze-inactive", '[data-ordinal="2"]'])
def test_inactive_cloze_is_hidden_as_in_anki(create_anki_collection, selector):
    css = selector + " { display: none }"
    fields = ["{{c1::uno}} y {{c2::dos}}", ""]
    anki = create_anki_collection()
    anki.add_note_type("Type", ["A", "B"], ("{{cloze:A}}", "{{cloze:A}}"), cloze=True, css=css)
    anki_card = anki.add_note(*fields, note_type="Type").cards()[0]
    card = render_template("{{cloze:A}}", "{{cloze:A}}", css, fields, cloze=True)
    anki_texts = [render_html(side)[0].text for side in (anki_card.question(), anki_card.answer())]
    assert [card.front.text, card.back.text] == anki_texts == ["[...] y", "uno y"]
