import json


def test_sync_remembers_target(run_cli, word_ids, tmp_path):
    sync_directory = tmp_path / "sync"
    assert "nothing to sync with" in run_cli("sync").stderr
    assert run_cli("sync", sync_directory).stdout.startswith(f"{sync_directory}: sent ")
    assert run_cli("sync").stdout == f"{sync_directory}: up to date.\n"
    remotes = json.loads(run_cli("sync", "--list", "--json").stdout)
    assert remotes == [{"target": str(sync_directory), "role": "personal"}]


def test_missing_target_fails_and_can_be_forgotten(run_cli, word_ids, tmp_path):
    sync_directory = tmp_path / "sync"
    run_cli("sync", sync_directory)
    sync_directory.rename(tmp_path / "unmounted")
    result = run_cli("sync", "--json")
    assert result.returncode == 1
    assert json.loads(result.stdout)[0]["error"] in result.stderr
    assert run_cli("sync", "--forget").returncode == 0
    assert "nothing to sync with" in run_cli("sync").stderr
