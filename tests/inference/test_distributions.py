import json

import pytest

from flashmt.errors import FlashmtError
from flashmt.inference.distributions import BUNDLED_PRIOR_PATH, PopulationPrior, load_bundled_prior

CORRUPTIONS = {
    "empty": lambda text: "",
    "truncated": lambda text: text[: len(text) // 2],
    "wrong type": lambda text: "[]",
    "wrong version": lambda text: text.replace('"version": ', '"version": 99'),
    "unknown parameter": lambda text: text.replace('"decay"', '"other"'),
    "negative scale": lambda text: text.replace('"spread": ', '"spread": -', 1),
    "negative variance": lambda text: text.replace('"covariance": [[', '"covariance": [[-'),
    "NaN": lambda text: text.replace('"items": {', '"items": {"spread": NaN, "doubt": 1}, "other": {'),
}


def test_bundled_prior_is_narrower_than_weakly_informative_prior(prior):
    assert prior.covariance.trace() < PopulationPrior.build_weakly_informative().covariance.trace()


def test_bundled_prior_was_fitted_on_several_learners():
    assert json.loads(BUNDLED_PRIOR_PATH.read_text())["data"]["learners"] > 1


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_load_bundled_prior_names_file_when_corrupt(tmp_path, corruption):
    path = tmp_path / "population.json"
    path.write_text(CORRUPTIONS[corruption](BUNDLED_PRIOR_PATH.read_text()))
    with pytest.raises(FlashmtError, match=r"population\.json cannot be used"):
        load_bundled_prior(path)
