import pytest
import wordfreq

from flashmt.tui.session import PlacementSession, StudySession
from tests.support.dictionaries import add_spanish_table, serialize_database, serve_wikdict


@pytest.fixture
def spanish_deck(collection, tmp_path):
    add_spanish_table(collection, tmp_path)
    collection.dictionaries.add_word("tener", "Spanish")


def list_fields(collection, learner):
    *_, card = learner.cards(learner.find(""))
    return [field.text for field in collection.notes.get(card.note_id).fields if field.text]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("word", "keys", "expected_fields"),
    [
        ("perros", [], ["el perro", "dog"]),
        ("perro", [*"hound"], ["el perro", "hound"]),
        ("perros", ["end", *", hound"], ["el perro", "dog, hound"]),
        ("perros", [*"hounds"], ["perros", "hounds"]),
        ("xyzzy", [*"magic"], ["xyzzy", "magic"]),
    ],
)
async def test_add_form_fills_note_that_can_be_changed(
    open_app, collection, learner, spanish_deck, word, keys, expected_fields
):
    async with open_app() as driver:
        await driver.open_route("add")
        await driver.submit_text(word)
        await driver.submit_text(keys)

    assert list_fields(collection, learner) == expected_fields


@pytest.mark.slow
async def test_add_form_keeps_typed_note_if_keys_arrive_in_one_burst(
    open_app, collection, learner, spanish_deck
):
    async with open_app() as driver:
        await driver.open_route("add")
        await driver.type_text([*"perros", "enter", *"hounds", "enter"])

    assert list_fields(collection, learner) == ["perros", "hounds"]


@pytest.mark.slow
async def test_lookup_has_word_of_card_only_after_reveal_and_makes_card(
    open_app, collection, learner, spanish_deck
):
    learner.choices.ensure_subscribed(["Spanish"])
    learner.show(learner.next_card())
    async with open_app(StudySession(learner)) as driver:
        await driver.open_route("lookup")
        assert "to have" not in driver.screen_text
        await driver.go_back()
        await driver.reveal_answer()
        await driver.open_route("lookup")
        assert "1. to have" in driver.screen_text

        await driver.type_text("casas")
        assert "la casa  noun, feminine" in driver.screen_text
        await driver.press_keys("enter", "enter")

    assert list_fields(collection, learner) == ["la casa", "house, home"]


@pytest.mark.slow
async def test_lookup_offers_download_and_shows_its_failure(open_app, collection, word_ids, monkeypatch):
    with serve_wikdict(monkeypatch) as server:
        async with open_app() as driver:
            await driver.open_route("lookup")
            assert server.requested_names == []
            await driver.submit_text("es-fr")
            assert "WikDict has no dictionary es-fr" in driver.screen_text

            await driver.submit_text(["end", "backspace", "backspace", *"en"])
            await driver.type_text("bancos")
            assert "el banco" in driver.screen_text


@pytest.mark.slow
async def test_import_of_bare_words_offers_dictionary_and_resumes(open_app, word_ids, tmp_path, monkeypatch):
    path = tmp_path / "words.txt"
    path.write_text("\n".join(["banco", *wordfreq.top_n_list("es", 300)[200:]]))
    with serve_wikdict(monkeypatch):
        async with open_app() as driver:
            await driver.open_route("import")
            await driver.submit_text(["ctrl+u", *str(path)])
            assert "No Spanish dictionary yet" in driver.screen_text
            await driver.submit_dialog()
            assert driver.screen_name == "ImportPreviewDialog"


@pytest.mark.slow
async def test_first_run_downloads_dictionary_generates_deck_and_starts_placement(
    open_app, tmp_path, monkeypatch
):
    rows = ", ".join(f"('{word}', 'meaning of {word}')" for word in wordfreq.top_n_list("es", 400))
    script = f"""CREATE TABLE simple_translation (written_rep, trans_list);
        INSERT INTO simple_translation VALUES {rows}"""
    with serve_wikdict(monkeypatch) as server:
        server.files = {"es-en.sqlite3": serialize_database(script)}
        async with open_app() as driver:
            await driver.click_text("Frequent words")
            await driver.submit_text("Spanish")
            assert "No Spanish dictionary yet" in driver.screen_text
            await driver.submit_dialog()
            assert "Placement: Frequent Spanish" in driver.screen_text
            await driver.submit_dialog()
            assert isinstance(driver.app.screen.session, PlacementSession)
