import gc
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

import flashmt
from flashmt.cli.app import main
from tests.support.clock import FakeClock
from tests.support.devices import DeviceFactory
from tests.support.postgres_server import is_postgres_available, run_postgres_server

pytest_plugins = ["tests.support.anki_collection"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # Each xdist worker has one core, so BLAS threads would only compete. Workers inherit the environment.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    """Collect garbage less often: the imported libraries make each full collection slow."""
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def default_time_zone():
    """Every test starts in UTC. Without `time.tzset` (Windows), the study calendar is patched instead."""
    has_tzset = hasattr(time, "tzset")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        if has_tzset:
            time.tzset()
        else:
            patch.setattr("flashmt.timing.localtime", time.gmtime)
        yield patch
    if has_tzset:
        time.tzset()


@pytest.fixture
def set_time_zone(default_time_zone):
    """A function that sets the process's time zone. Skips the test if `time.tzset` is unavailable."""
    if not hasattr(time, "tzset"):
        pytest.skip("time.tzset is unavailable")

    def set_time_zone(name):
        default_time_zone.setenv("TZ", name)
        time.tzset()

    return set_time_zone


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch, default_time_zone):
    """The default data directory, which replaces the user's in every test."""
    monkeypatch.setenv("FLASHMT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("FLASHMT_LEARNER", "learner")
    monkeypatch.setenv("FLASHMT_DICTIONARY_URL", "disabled")  # No test may reach WikDict.
    return tmp_path / "home"


@pytest.fixture(scope="session")
def public_data_directory():
    """The directory of public decks and review logs, named by FLASHMT_TEST_DATA. Skips if absent."""
    directory = Path(os.environ.get("FLASHMT_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not directory.is_dir():
        pytest.skip("the public test data is absent")
    return directory


@pytest.fixture(scope="session")
def running_postgres():
    if not is_postgres_available():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL or psycopg is not installed")
    with run_postgres_server() as server:
        yield server


@pytest.fixture
def postgres(running_postgres):
    """A temporary server on 127.0.0.1, whose databases are dropped after the test."""
    yield running_postgres
    running_postgres.drop_databases()


@pytest.fixture(scope="session")
def empty_collection_directory(tmp_path_factory):
    flashmt.open(directory := tmp_path_factory.mktemp("empty")).close()
    return directory


@pytest.fixture
def create_device(tmp_path, empty_collection_directory):
    """A function that creates another simulated device on each call."""
    with DeviceFactory(tmp_path, empty_collection_directory) as devices:
        yield devices


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def collection(data_directory, empty_collection_directory, clock):
    if not data_directory.exists():  # Copying the schema is faster than running the migrations.
        shutil.copytree(empty_collection_directory, data_directory)
    with flashmt.open(data_directory, clock=clock) as collection:
        yield collection


@pytest.fixture
def learner(collection):
    return collection.learner()


@pytest.fixture
def word_ids(collection):
    """The card ids of the deck "words", which has twelve cards from word0 to word11."""
    return [
        collection.notes.add("words", f"word{index}", f"meaning{index}").card_ids[0] for index in range(12)
    ]


@pytest.fixture
def run_cli(data_directory, monkeypatch, capsys):
    """A function that runs a command in this process, on the system clock, and returns a CompletedProcess."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["flashmt", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return subprocess.CompletedProcess(arguments, exit_info.value.code or 0, *capsys.readouterr())

    return run_command
