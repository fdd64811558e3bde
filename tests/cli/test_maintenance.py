import json


def test_check_json_counts_cards(run_cli):
    run_cli("add", "perro", "dog")
    assert json.loads(run_cli("check", "--json").stdout)["cards"] == 1


def test_archive_is_accepted_by_restore_and_rejected_by_import(run_cli, tmp_path):
    archive_path = tmp_path / "all.flashmt"
    run_cli("add", "uno", "one")
    assert run_cli("export", archive_path).returncode == 0
    assert "flashmt restore" in run_cli("import", archive_path).stderr
    assert run_cli("restore", archive_path).returncode == 0
