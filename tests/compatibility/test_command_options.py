"""The names of the commands and their options, as `--help` lists them."""

import re

import pytest

EXPECTED_OPTIONS = {
    "": "--learner --version --install-completion --show-completion",
    "import": (
        "--deck --history --no-history --reverse --front --back --header --no-header --separator "
        "--row-separator --encoding --apply-corrections --correct --undo --dry-run --json --learner "
        "--language --native-language"
    ),
    "mine": "--language --deck --native-language --encoding --dry-run --json --learner",
    "study": "--query -q --confused --learner",
    "export": "--deck --history --no-history --overwrite --json --learner",
    "due": "--json --learner",
    "add": "--deck --tag --type --field --json --learner",
    "types": "--json",
    "goal": (
        "--recall --minutes --exam --new-per-day --clear --budget --weekdays --what-if --json --learner"
    ),
    "schedule": "--days --deck --card --json --learner",
    "stats": "--json --learner",
    "fit": "--nuts --seed --status --learner --json",
    "evaluate": "--predictions --json --learner",
    "check": "--json",
    "restore": "",
    "cards": "--sort --json --learner",
    "decks": "--json --learner",
    "sync": "--as --list --forget --anki --yes --json --learner",
    "class": "",
    "class join": "--yes -y --learner",
    "class leave": "--class --learner",
    "class setup": "--name --learner",
    "class invite": "--host --again --json --class --learner",
    "class remove": "--class --learner",
    "class members": "--json --class --learner",
    "class publish": "--exam --no-exam --overwrite --class --learner",
    "class withdraw": "--class --learner",
    "class fit": "--json --class --learner",
    "class report": "--words --confusions --deck --csv --json --class --learner",
    "class lesson": "--words --minutes --weakest --deck --csv --json --class --learner",
}


@pytest.mark.parametrize("command", EXPECTED_OPTIONS)
def test_command_keeps_its_options(run_cli, command):
    result = run_cli(*command.split(), "--help")
    assert result.returncode == 0
    section = result.stdout.partition("\nOptions:\n")[2]
    declarations = re.findall(r"^  (-\S+(?: \S+)*)", section, re.MULTILINE)
    options = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(declarations))
    assert set(options) >= set(EXPECTED_OPTIONS[command].split())
