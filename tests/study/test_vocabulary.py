import json

import pytest

from tests.support.english_words import import_words, list_words, run_placement


def test_estimate_known_words_covers_true_count(collection, learner):
    known_words = list_words(500, 60)
    import_words(collection, "words", sorted(known_words + list_words(20_000, 90)))
    words = run_placement(learner, "words", known_words).estimate_known_words()
    assert words.word_count == 150
    assert 30 < words.known.low < 60 < words.known.high < 100


@pytest.mark.slow
def test_vocabulary_size_follows_known_frequency_ranks(collection, learner, run_cli):
    words = [word for rank in range(100, 20_000, 200) for word in list_words(rank, 2)]
    import_words(collection, "words", sorted(words))
    assert learner.stats().estimate_vocabulary() == []
    run_placement(learner, "words", words[:30], probe_count=30)  # the first 3,000 forms
    [size] = learner.stats().estimate_vocabulary()
    fractions = [band.known.mean / band.word_count for band in size.bands]
    assert fractions == sorted(fractions, reverse=True)
    assert 1500 < size.known.mean < 4000
    assert size.known.mean == pytest.approx(sum(band.known.mean for band in size.bands))
    assert "of the 10,000 most frequent words" in run_cli("stats").stdout
    [output] = json.loads(run_cli("stats", "--json").stdout)["vocabulary"]
    assert [band["last_rank"] for band in output["bands"]] == [1000, 2000, 3000, 5000, 10_000]


@pytest.mark.parametrize(
    ("word_count", "language", "is_offered"), [(200, "en", True), (20, "en", False), (200, "none", False)]
)
def test_import_offers_placement_for_large_vocabulary_deck(
    run_cli, tmp_path, word_count, language, is_offered
):
    path = tmp_path / "my words.csv"
    path.write_text("front,back\n" + "".join(f"{word},x\n" for word in list_words(1000, word_count)))
    output = run_cli("import", path, "--language", language).stdout
    assert ("flashmt study --placement 'my words'" in output) == is_offered


def test_study_placement_requires_deck(run_cli):
    assert "--placement needs a DECK" in run_cli("study", "--placement").stderr
