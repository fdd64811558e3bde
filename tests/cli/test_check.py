import json
import os
import shutil

import pytest

from flashmt.inference.distributions import load_bundled_prior
from flashmt.memory.model import MEMORY_MODEL_VERSION
from flashmt.store.fits import COLLECTION_POPULATION_ID, save_population
from tests.support.media_files import DAMAGE_FUNCTIONS, generate_audio, write_audio_deck

AUDIO = generate_audio(0)


@pytest.fixture
def media_path(run_cli, tmp_path, data_directory, empty_collection_directory):
    """An imported file that was never synced."""
    shutil.copytree(empty_collection_directory, data_directory)
    assert run_cli("import", write_audio_deck(tmp_path / "deck", {"a.mp3": AUDIO})).returncode == 0
    return data_directory / "media" / "a.mp3"


def damage_file(path, damage):
    if damage == "deleted":
        path.unlink()
    elif damage == "same_signature":
        status = path.stat()
        path.write_bytes(generate_audio(1))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    else:
        path.write_bytes(DAMAGE_FUNCTIONS[damage](AUDIO))


@pytest.mark.parametrize("damage", ["deleted", "same_signature", "emptied", "truncated"])
def test_check_fails_until_damaged_file_is_imported_again(run_cli, media_path, tmp_path, damage):
    damage_file(media_path, damage)
    for _ in range(2):
        result = run_cli("check", "--json")
        assert result.returncode == 1
        assert "“a.mp3”" in result.stderr
        assert json.loads(result.stdout)["cards"] == 1
    run_cli("import", tmp_path / "deck" / "sounds.tsv")
    assert media_path.read_bytes() == AUDIO
    assert run_cli("check").returncode == 0


@pytest.mark.parametrize("damage", ["deleted", "same_signature", "byte_flipped"])
def test_check_repairs_file_from_sync_target(run_cli, media_path, tmp_path, damage):
    run_cli("sync", tmp_path / "target")
    damage_file(media_path, damage)
    result = run_cli("check")
    assert result.returncode == 0
    assert "is repaired from" in result.stdout
    assert media_path.read_bytes() == AUDIO


def test_check_names_unreachable_target(run_cli, media_path, tmp_path):
    run_cli("sync", tmp_path / "target")
    shutil.rmtree(tmp_path / "target")
    assert run_cli("check").returncode == 0
    damage_file(media_path, "truncated")
    result = run_cli("check")
    assert result.returncode == 1
    assert "Cannot repair from" in result.stdout


def test_check_keeps_deliberate_replacement(run_cli, media_path, tmp_path):
    run_cli("sync", tmp_path / "target")
    media_path.write_bytes(generate_audio(1, 900))
    result = run_cli("check")
    assert result.returncode == 0
    assert "was replaced" in result.stdout
    assert media_path.read_bytes() == generate_audio(1, 900)


def test_check_names_file_that_was_never_present_without_failing(run_cli, media_path):
    run_cli("add", "front", "[sound:absent.mp3]")
    result = run_cli("check")
    assert result.returncode == 0
    assert "“absent.mp3”" in result.stdout


@pytest.mark.parametrize("data", ['{"version": ', "", "[]", b"\xff", None])
def test_damaged_fit_is_reported_and_makes_refit_due(collection, learner, run_cli, data):
    db = learner.context.db
    save_population(db, COLLECTION_POPULATION_ID, json.dumps(load_bundled_prior().to_dict()))
    db.set_metadata("fit", {"fitted": 1, "version": MEMORY_MODEL_VERSION})
    assert not collection.fits.is_due()
    if data is None:
        db.execute("DELETE FROM population")
    else:
        db.execute("UPDATE population SET data = CAST(? AS TEXT)", data)
    assert collection.fits.is_due()
    result = run_cli("check")
    assert result.returncode == 1
    assert "fit is damaged" in result.stderr
    collection.fit()
    assert not collection.fits.is_due()
    assert run_cli("check").returncode == 0


def test_fit_of_other_model_version_is_not_damage(collection, learner):
    save_population(learner.context.db, COLLECTION_POPULATION_ID, '{"version": 0}')
    assert collection.verify().problems == []
