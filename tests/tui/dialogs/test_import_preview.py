import pytest


@pytest.mark.slow
async def test_import_uses_picked_file_deck_and_columns(open_app, learner, tmp_path, monkeypatch):
    list_directory = tmp_path / "lists"
    list_directory.mkdir()
    (list_directory / "[b]animals.csv").write_text("front,back,sound\ngato,cat,miau\nperro,dog,guau\n,,muu\n")
    (list_directory / "photo.jpg").touch()
    monkeypatch.chdir(tmp_path)
    async with open_app() as driver:
        await driver.open_route("decks")
        await driver.run_shortcut("Import")
        await driver.submit_text("lis")
        assert "[b]animals.csv" in driver.screen_text
        assert "photo" not in driver.screen_text
        await driver.press_keys("enter")
        assert "gato" in driver.screen_text
        assert "2 cards to add" in driver.screen_text
        assert not learner.find()
        await driver.focus_form_row("Deck")
        await driver.type_text("Animals")
        await driver.select_option("Back", "sound")
        await driver.submit_dialog()
        assert "Skipped line 4" in driver.screen_text
        await driver.go_back()
        await driver.press_keys("enter")
        await driver.reveal_answer()
        assert "miau" in driver.screen_text
    imported_cards = [(card.deck, card.rendered_card.answer) for card in learner.cards()]
    assert imported_cards == [("Animals", "miau"), ("Animals", "guau")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("history_owner", "expected_review_count"),
    [("mine: go on from them", 3), ("somebody else's: start afresh", 0)],
)
async def test_import_requires_history_owner_for_shared_deck(
    open_app, learner, public_data_directory, history_owner, expected_review_count
):
    async with open_app() as driver:
        await driver.open_route("import")
        await driver.submit_text(f"'{public_data_directory}/decks/history-modern.apkg' ")
        await driver.submit_dialog()
        assert "Say whose" in driver.screen_text
        assert not learner.find()
        await driver.select_option("3 reviews", history_owner)
        await driver.submit_dialog()
        assert driver.screen_name == "DecksScreen"
    assert len(learner.find()) == 3
    assert sum(card.reviews for card in learner.cards()) == expected_review_count


@pytest.mark.slow
async def test_import_displays_error_when_file_is_truncated(open_app, tmp_path):
    path = tmp_path / "truncated.apkg"
    path.write_bytes(b"PK\x03\x04")
    async with open_app() as driver:
        await driver.open_route("import")
        await driver.submit_text(str(path))
        assert driver.screen_name == "FilePickerScreen"
        assert "Cannot import truncated.apkg" in driver.notification_text


@pytest.mark.slow
async def test_import_asks_about_corrections_and_can_be_undone(open_app, collection, learner, tmp_path):
    (path := tmp_path / "words.csv").write_text("yo,hablo\ntú,hablas\n")
    collection.import_file(path)
    path.write_text("yo,[b]como\ntú,comes\n")
    async with open_app() as driver:
        await driver.open_route("import")
        await driver.submit_text(str(path))
        await driver.submit_dialog()
        assert "[ ] new card  yo | hablo  →  yo | [b]como" in driver.screen_text
        await driver.press_keys("a", "down", "space")
        assert "[x] replace   yo | hablo" in driver.screen_text
        await driver.press_keys("enter")
        await driver.wait_for_text("1 updated")
        assert [card.back for card in learner.cards()] == ["[b]como", "hablas", "comes"]
        await driver.go_back()
        await driver.open_route("undo_import")
        assert "1 card removed" in driver.screen_text
        await driver.submit_dialog()
        await driver.wait_until(lambda: "Undid the import" in driver.notification_text)
    assert [card.back for card in learner.cards()] == ["hablo", "hablas"]
