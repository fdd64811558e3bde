import inspect
import re
from annotationlib import Format
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import pytest

import flashmt
from flashmt.classroom.teacher import Classroom
from flashmt.gender.lesson import GenderLesson
from flashmt.progress import ignore_progress
from flashmt.study.placement import PlacementTest

ROOT = Path(__file__).parents[1]


def test_api_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S)[1], {})
    printed = capsys.readouterr().out
    assert (printed.count("→"), printed.count(" min\n")) == (10, 7)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("[dm]*/*.md"))], ids=lambda page: page.name
)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def list_documented_signatures():
    """Return (section heading, signature) for each row of the API reference's signature tables."""
    signatures = []
    for section in re.split(r"^#+ ", (ROOT / "docs/api.md").read_text(), flags=re.M):
        heading = section.partition("\n")[0].strip("`")
        for signature in re.findall(r"^\| `([\w.]+\(.*?)` \|", section, re.M):
            signatures.append((heading, signature.replace("\\|", "|")))
    return signatures


def test_api_reference_matches_signatures(collection, learner):
    objects = SimpleNamespace(
        flashmt=flashmt,
        collection=collection,
        learner=learner,
        Classroom=Classroom,
        GenderLesson=GenderLesson,
        PlacementTest=PlacementTest,
    )
    signatures = list_documented_signatures()
    assert len(signatures) > 60
    for heading, signature in signatures:
        name, _, remainder = signature.partition("(")
        # The reference omits the default of `report`, which is a no-op.
        remainder = re.sub(r"\breport(?=[,)])", "report=ignore_progress", remainder)
        namespace = {"ignore_progress": ignore_progress}
        exec(f"def documented({remainder}: ...", namespace)
        actual = attrgetter(f"{heading}.{name}")(objects)
        assert describe_parameters(namespace["documented"]) == describe_parameters(actual), signature


def describe_parameters(function):
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    return [(each.name, each.kind, each.default) for each in parameters if each.name != "self"]
