from flashmt.config import SETTINGS_FILENAME, update_config_file
from flashmt.tui.settings import Settings


def test_from_directory_uses_default_for_each_wrongly_typed_value(tmp_path):
    update_config_file(tmp_path / SETTINGS_FILENAME, {"theme": 3, "two_buttons": True, "voices": "es"})
    assert Settings.from_directory(tmp_path) == Settings(two_buttons=True)
