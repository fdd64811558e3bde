import pytest
from PIL import Image

from flashmt.rating import Rating
from flashmt.tui.media_player import MediaPlayer
from flashmt.tui.session import StudySession


@pytest.fixture
def install_programs(tmp_path, monkeypatch):
    """Empty PATH, and return a function that installs stub programs and returns a reader of their log."""
    program_directory = tmp_path / "bin"
    program_directory.mkdir()
    log_path = tmp_path / "calls"
    log_path.touch()
    monkeypatch.setenv("PATH", str(program_directory))

    def install_programs(*names):
        for name in names:
            script_path = program_directory / name
            script_path.write_text(f'#!/bin/sh\nread -r text\necho "{name} $* $text" >> "{log_path}"\n')
            script_path.chmod(0o755)
        return log_path.read_text

    return install_programs


@pytest.fixture
def import_html_card(collection, tmp_path):
    def import_html_card(front, back="answer"):
        (tmp_path / "deck.txt").write_text(f"#separator:tab\n#html:true\n{front}\t{back}\n")
        collection.import_file(tmp_path / "deck.txt")
        collection.media_directory.mkdir(exist_ok=True)

    return import_html_card


@pytest.mark.slow
async def test_audio_plays_automatically_and_on_replay(
    open_app, collection, learner, install_programs, import_html_card
):
    read_log = install_programs("mpv")
    import_html_card("word [sound:-a.mp3]")
    (collection.media_directory / "-a.mp3").touch()
    async with open_app(StudySession(learner)) as driver:
        await driver.wait_until(lambda: read_log().count("/media/-a.mp3") == 1)
        await driver.run_shortcut("Say")
        await driver.wait_until(lambda: read_log().count("/media/-a.mp3") == 2)


@pytest.mark.slow
async def test_study_continues_when_player_or_file_is_missing(
    open_app, collection, learner, install_programs, import_html_card
):
    import_html_card("word [sound:a.mp3]", "answer [sound:missing.mp3] <img src=missing.png>")
    (collection.media_directory / "a.mp3").touch()
    async with open_app(StudySession(learner)) as driver:
        assert "install mpv" in driver.notification_text
        await driver.reveal_answer()
        await driver.run_shortcut("Open picture")
        assert "“missing.png” is not in the media folder" in driver.notification_text
        await driver.press_keys(str(Rating.GOOD))
        assert driver.screen_name == "SummaryScreen"


async def test_replay_synthesizes_speech_when_card_has_no_audio(
    open_app, collection, learner, install_programs
):
    read_log = install_programs("espeak-ng")
    collection.notes.add("Spanish", "el gato (m.)", "cat")
    async with open_app(StudySession(learner)) as driver:
        await driver.run_shortcut("Say")
        await driver.wait_until(lambda: read_log() == "espeak-ng -v es --stdin el gato\n")


async def test_image_is_displayed_and_opens_in_viewer(
    open_app, collection, learner, install_programs, import_html_card
):
    read_log = install_programs("xdg-open", "open")
    import_html_card("flag <img src=flag.png>")
    Image.new("RGB", (40, 30), "red").save(collection.media_directory / "flag.png")
    async with open_app(StudySession(learner)) as driver:
        assert driver.app.screen.query_one("ImageView > *").size.height > 3
        assert "o open picture" in driver.screen_text
        await driver.run_shortcut("Open picture")
        await driver.wait_until(lambda: "flag.png" in read_log())


def test_find_image_rejects_non_images_and_paths_outside_media_directory(tmp_path):
    (tmp_path / "media").mkdir()
    (tmp_path / "media" / "run.sh").touch()
    outside_path = tmp_path / "secret.png"
    outside_path.touch()
    player = MediaPlayer(tmp_path / "media")
    for filename in ["../secret.png", str(outside_path), "..", "", "a\0.png", "x" * 999 + ".png", "run.sh"]:
        assert player.find_image(filename) is None


async def test_replay_speaks_reading_when_word_is_on_revealed_back(
    open_app, collection, learner, install_programs, tmp_path
):
    read_log = install_programs("espeak-ng")
    (tmp_path / "words.csv").write_text("front,back,reading\n食べる,to eat,たべる\n", encoding="utf-8")
    collection.import_file(tmp_path / "words.csv", "words", language="ja")
    learner.choices.set("words", direction="reverse")
    async with open_app(StudySession(learner)) as driver:
        await driver.run_shortcut("Say")
        assert "No word is visible" in driver.notification_text
        await driver.reveal_answer()
        await driver.run_shortcut("Say")
        await driver.wait_until(lambda: read_log() == "espeak-ng -v ja --stdin たべる\n")


async def test_replay_reports_error_when_kanji_have_no_reading(
    open_app, collection, learner, install_programs
):
    read_log = install_programs("espeak-ng")
    collection.notes.add("Japanese", "食べる", "to eat")
    async with open_app(StudySession(learner)) as driver:
        await driver.run_shortcut("Say")
        await driver.wait_until(lambda: "Add a reading" in driver.notification_text)
        assert read_log() == ""
