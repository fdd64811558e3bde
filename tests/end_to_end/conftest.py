import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support.terminal import PseudoTerminal


class InstalledCommand:
    """The `flashmt` console script of the environment that runs the tests."""

    def __init__(self, working_directory):
        self._executable = shutil.which("flashmt", path=sysconfig.get_path("scripts"))
        assert self._executable, "the flashmt console script is not installed"
        self._site_directory = working_directory / "site"
        self._site_directory.mkdir()
        environment = {
            name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES", "NO_COLOR")
        }
        environment |= {
            "PYTHONPATH": os.pathsep.join(
                filter(None, [str(self._site_directory), os.environ.get("PYTHONPATH")])
            ),
            "TERM": "xterm-256color",
        }
        self._options = {"cwd": working_directory, "env": environment}

    def set_startup_code(self, source):
        """Make subsequent processes execute `source` before the console script."""
        (self._site_directory / "sitecustomize.py").write_text(source)
        shutil.rmtree(self._site_directory / "__pycache__", ignore_errors=True)

    def set_clock(self, start_time):
        """Start the clock of subsequent processes at `start_time`, an aware datetime."""
        self.set_startup_code(
            "import time\n"
            "from datetime import UTC, datetime\n"
            "from flashmt import timing\n"
            f"offset = {start_time.timestamp()} - time.time()\n"
            "timing.read_system_clock = lambda: datetime.fromtimestamp(time.time() + offset, UTC)\n"
        )

    def run_command(self, *arguments):
        return subprocess.run([self._executable, *arguments], capture_output=True, text=True, **self._options)

    def open_terminal(self, *arguments):
        if sys.platform == "win32":
            pytest.skip("Windows has no POSIX pseudo-terminals")
        return PseudoTerminal([self._executable, *arguments], **self._options)


@pytest.fixture
def command(data_directory, tmp_path):
    return InstalledCommand(tmp_path)
