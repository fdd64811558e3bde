import shutil
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flashmt
from flashmt.errors import FlashmtError
from flashmt.store.search import patterns
from flashmt.store.search.parser import build_search_term
from tests.support.clock import FakeClock


@pytest.fixture(scope="module")
def searched_learner(tmp_path_factory, empty_collection_directory):
    """A learner whose cards are identified by their first tag. The tests only read."""
    directory = shutil.copytree(empty_collection_directory, tmp_path_factory.mktemp("search") / "home")
    clock = FakeClock()
    with flashmt.open(directory, clock=clock) as collection:
        learner = collection.learner("ana")
        add_note = collection.notes.add
        dog = add_note("my_deck", "el perro", "dog", ["dog", "pet::big"]).card_ids
        cat = add_note("my deck", "el gato", "cat at 12:30 re:x see:also", ["cat"]).card_ids
        add_note("wine", "{{c1::vino::drink}} tinto", "", ["wine"])
        learner.answer(learner.card(dog[0]), 3)
        clock.advance_time(days=10)
        collection.notes.move(cat, "old deck")
        add_note("日本語", "食[た]べる", "[sound:eat.mp3]", ["eat"])
        add_note("日本語", "aujourd’hui ___", "a & b", ["today"])
        learner.answer(learner.card(cat[0]), 1)
        learner.answer(learner.card(dog[0]), 4)
        learner.set_due(dog, learner.today + timedelta(40))
        learner.answer(next(learner.cards("tag:today")), 2)
        learner.undo()
        learner.set_flag(dog, 2)
        yield learner


@pytest.mark.parametrize(
    ("query", "expected_tags"),
    [
        ("perro or gato", "dog cat"),
        ("el (dog or wine) or is:new -tag:eat -tag:today", "dog wine"),
        ("is:due or tinto", "cat wine"),
        ('"vino tinto"', "wine"),
        ("drink", "wine"),
        ("c1 or sound", ""),
        ("{{c1::", "wine"),
        ("食べる たべる 食[た]", "eat"),
        ("る*た", ""),
        ("eat.mp3 [sound:", "eat"),
        ("aujourd'hui", "today"),
        ('"a & b"', "today"),
        ("p_rro e*o", "dog"),
        (r"p\_rro or e\*o or ? or [a-z]", ""),
        ("___", "today"),
        (r"12:30 see:also re\:x", "cat"),
        ("13:30", ""),
        ("w:perr or w:gat*", "cat"),
        ("nc:へる", "eat"),
        ("front:perro", ""),
        ('"FRONT:el perro"', "dog"),
        ("fr*:*ato", "cat"),
        ("front:食べる front:たべる", "eat"),
        ('text:"vino tinto" extra:', "wine"),
        ("text:drink", ""),
        ("back:", ""),
        ("back:_* deck:日本語", "eat today"),
        ("back:*mp3* or back:*.mp3*", "eat"),
        (r"re:\d{2}", "cat"),
        ("back:re:^DOG$", "dog"),
        ("re:(?-i)DOG", ""),
        ("tag:re:^pet::", "dog"),
        ("tag:none", ""),
        ("deck:my_deck", "dog"),
        ("deck:old_deck", "cat"),
        ("note:fill*", "wine"),
        ("card:cloze card:1", "wine"),
        ("card:reverse or card:2", ""),
        ("flag:2 flag:orange", "dog"),
        ("flag:0 el", "cat"),
        ("is:learn", "cat"),
        ("is:review", "dog"),
        ("prop:ivl>30 prop:due=40 prop:reps=2 prop:lapses=0", "dog"),
        ("prop:ivl<1 prop:reps<1", "wine eat today"),
        ("prop:pos>3", "eat today"),
        ("prop:recall>0 prop:r<=100%", "dog cat"),
        ("prop:difficulty>5 or prop:d<-5", ""),
        ("rated:1", "dog cat"),
        ("rated:10:3", ""),
        ("rated:11:3 prop:rated=-10", "dog"),
        ("introduced:1", "cat"),
        ("added:10", "eat today"),
        ("added:11", "dog cat wine eat today"),
        ("edited:1", "eat today"),
    ],
)
def test_search_returns_matching_cards(searched_learner, query, expected_tags):
    assert " ".join(card.tags[0] for card in searched_learner.cards(query)) == expected_tags


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("fornt:perro", "neither a search term nor a field"),
        ("-fornt:perro", "neither a search term nor a field"),
        ("preset:default", "not supported"),
        ("deck:current", "not supported"),
        ("prop:ease>2", "not supported"),
        ("is:buried-sibling", "not a state"),
        ("flag:8", "not a flag"),
        ("prop:ivl", "needs a comparison"),
        ("prop:ivl>x", "needs an integer"),
        ("prop:r<90", "needs a probability"),
        ("prop:d>nan", "needs a number"),
        ("prop:rated=1", "negative"),
        ("rated:1:5", "needs a rating"),
        ("added:-1", "positive"),
        ("cid:1,", "needs ids"),
        ("re:[", "not a valid regular expression"),
        ("re:(?R)", "not supported"),
        ('"re:((a{999}){999}){999}"', "too large"),
        ('"re:(a{999}[[:alpha:](]){999}"', "too large"),
        ('"re:(a{999})(?#){999}"', "not supported"),
        ("a" * 2001, "at most 2000"),
        ("\udcff", "not UTF-8"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_search_raises_for_invalid_term(searched_learner, query, message):
    with pytest.raises(FlashmtError, match=message):
        searched_learner.find(query)


def test_search_finds_card_by_ids(searched_learner):
    [card] = searched_learner.cards("perro")
    assert searched_learner.find(f"cid:1,{card.id} nid:{card.note_id}") == [card.id]


def test_search_sorts_unflagged_cards_last(searched_learner):
    assert searched_learner.find(order="flag", descending=True)[:1] == searched_learner.find("flag:2")


def test_search_sorts_by_note_type(searched_learner):
    assert searched_learner.find(order="type")[:1] == searched_learner.find("tag:wine")


_QUERY_FRAGMENTS = [
    *'()"\\-*_:[]{}?+| a1\0',
    " or ",
    "re:",
    "w:",
    "nc:",
    "front:",
    "deck:",
    "tag:",
    "card:",
    "prop:r<",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(_QUERY_FRAGMENTS), max_size=8).map("".join))
def test_search_raises_only_user_errors(searched_learner, query):
    with suppress(FlashmtError):
        assert set(searched_learner.find(query)) <= set(searched_learner.find())


def test_search_raises_if_regex_times_out(collection, learner, monkeypatch):
    monkeypatch.setattr(patterns, "REGEX_TIMEOUT_SECONDS", 0.02)
    collection.notes.add("words", "a" * 60 + "!", "b")
    with pytest.raises(FlashmtError, match="timed out"):
        learner.find('"re:(a|aa)+$"')


@pytest.mark.parametrize("deck", ["a*", "a_", "a\\", "a (b) or c", "re:a"])
def test_build_search_term_finds_only_named_deck(collection, learner, deck):
    collection.notes.add("ab", "dos", "two")
    note = collection.notes.add(deck, "uno", "one")
    assert learner.find(build_search_term("deck", deck)) == [*note.card_ids]
