import pytest

from flashmt.errors import FlashmtError


@pytest.fixture
def deck_tree(collection):
    for deck in ("Spanish::Verbs", "spanish :: Nouns", "French"):
        collection.notes.add(deck, f"front in {deck}", "back")


def list_studied_decks(learner):
    return [deck.name for deck in learner.decks() if deck.deck_config.is_studied]


def test_deck_overview_includes_sub_deck_counts(learner, deck_tree):
    counts = {deck.name: (deck.card_count, deck.remaining_work.new_count) for deck in learner.decks()}
    assert counts == {"French": (1, 1), "Spanish": (2, 2), "Spanish::Nouns": (1, 1), "Spanish::Verbs": (1, 1)}


def test_rename_moves_sub_decks(collection, deck_tree):
    collection.decks.rename("spanish", "Romance::Español")
    assert collection.decks.names() == [
        "French",
        "Romance",
        "Romance::Español",
        "Romance::Español::Nouns",
        "Romance::Español::Verbs",
    ]
    collection.decks.create("Spanish")
    assert len(collection.decks.names()) == 6


@pytest.mark.parametrize(
    ("name", "message"), [("french", "already"), ("Spanish::Verbs::Old", "itself"), (" :: ", "name")]
)
def test_rename_rejects_invalid_name_without_change(collection, deck_tree, name, message):
    expected_names = collection.decks.names()
    with pytest.raises(FlashmtError, match=message):
        collection.decks.rename("Spanish", name)
    assert collection.decks.names() == expected_names


def test_unknown_deck_error_suggests_closest_name(learner, deck_tree):
    with pytest.raises(FlashmtError, match="Did you mean “French”"):
        learner.next_card("Frenhc")


def test_first_subscription_disables_other_decks(learner, deck_tree):
    learner.choices.subscribe("Spanish")
    learner.choices.unsubscribe("Spanish::Nouns")
    assert list_studied_decks(learner) == ["Spanish", "Spanish::Verbs"]
    assert learner.next_card().deck == "Spanish::Verbs"


def test_resubscribe_leaves_other_decks_unchanged(learner, deck_tree):
    all_names = list_studied_decks(learner)
    learner.choices.unsubscribe("Spanish")
    assert list_studied_decks(learner) == ["French"]
    learner.choices.subscribe("Spanish")
    assert list_studied_decks(learner) == all_names


def test_delete_only_unsubscribes_when_other_learner_studies_deck(collection, learner, deck_tree):
    other_learner = collection.learner("other")
    other_learner.answer(other_learner.next_card("Spanish"), 3)
    assert learner.choices.delete_or_unsubscribe("Spanish") == ["other"]
    assert learner.choices.delete_or_unsubscribe("French") == []
    assert list_studied_decks(learner) == []
    assert list_studied_decks(other_learner) == ["Spanish", "Spanish::Nouns", "Spanish::Verbs"]


def test_direction_is_inherited_for_one_learner_only(collection, learner, deck_tree):
    learner.choices.set("Spanish", direction="reverse")
    collection.notes.add("Spanish::Verbs", "ser", "to be")
    assert learner.next_card("Spanish").front == "back"
    assert learner.work_left("Spanish").new_count == 3
    assert collection.learner("other").next_card("Spanish").front.startswith("front")
    assert collection.learner("other").work_left("Spanish").new_count == 3
