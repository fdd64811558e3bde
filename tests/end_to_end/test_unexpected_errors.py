from pathlib import Path

import pytest

EXIT_ALTERNATE_SCREEN = b"\x1b[?1049l"
SHOW_CURSOR = b"\x1b[?25h"
HIDE_CURSOR = b"\x1b[?25l"


def inject_error(command, module_name, attribute_path):
    command.set_startup_code(
        f"import {module_name}\n"
        "def raise_injected_error(*arguments, **options):\n"
        "    raise ZeroDivisionError('first line\\nsecond line')\n"
        f"{module_name}.{attribute_path} = raise_injected_error\n"
    )


def assert_error_is_logged(output, data_directory):
    [line] = output.strip().splitlines()
    assert "flashmt: Unexpected ZeroDivisionError" in line
    log_path = Path(line.partition("The traceback is in ")[2])
    assert log_path.parent == data_directory / "logs"
    log_text = log_path.read_text()
    assert "in raise_injected_error" in log_text
    assert "ZeroDivisionError: first line" in log_text


@pytest.mark.slow
def test_command_logs_traceback_when_diagnosis_also_fails(command, data_directory):
    assert command.run_command("add", "perro", "dog").returncode == 0
    inject_error(command, "sqlite3", "connect")
    result = command.run_command("decks")
    assert (result.returncode, result.stdout) == (1, "")
    assert_error_is_logged(result.stderr, data_directory)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module_name", "attribute_path", "keys"),
    [
        pytest.param("flashmt.tui.screens.study", "StudyScreen.compose_body", "", id="compose"),
        pytest.param("flashmt.tui.screens.study", "StudyScreen.action_advance_card", " ", id="action"),
        pytest.param("flashmt.study.schedule", "Schedule.outlook", "c", id="worker"),
    ],
)
def test_app_restores_terminal_and_logs_traceback_on_unexpected_error(
    command, data_directory, module_name, attribute_path, keys
):
    assert command.run_command("add", "perro", "dog").returncode == 0
    inject_error(command, module_name, attribute_path)
    with command.open_terminal("study") as terminal:
        if keys:
            terminal.wait_for_text("perro")
            terminal.send_keys(keys)
        assert terminal.wait_for_exit() == 1
        assert terminal.get_attributes() == terminal.initial_attributes
    assert terminal.output.rindex(SHOW_CURSOR) > terminal.output.rindex(HIDE_CURSOR)
    assert_error_is_logged(terminal.output.rpartition(EXIT_ALTERNATE_SCREEN)[2].decode(), data_directory)
