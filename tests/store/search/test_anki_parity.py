"""Runs the same searches in flashmt and in the `anki` package, on public decks with a simulated history."""

import random
import re

import pytest

import flashmt
from flashmt.rendering.fields import convert_html_to_text

_DAY_MS = 86_400_000
_QUERY_TEMPLATES = r"""
    {a}; -{a}; {a} or {b}; {a} OR {b} and {c}; ({a} or {b}) -{c}; -({a} or {b}); "{phrase}"; {a_wildcard}
    {a_star} or {b}; w:{a}; w:{b}*; nc:{c}; re:{a}|{b}; "re:({a}|{c})\b"; re:\d{{2}}
    "re:(?-i)[A-Z]{{2}}"
    "{field}:*{a}*"; "{field}:{value}"; "{field}:re:^[a-m]"; -"{field}:re:e$"
    "{last_field}:"; "{last_field}:_*"
    *:*{b}*; "deck:{deck}"; "deck:{deck}" -"deck:{deck}::*"; deck:* -{c}; tag:level; tag:level::1 or tag:mark*
    tag:none; tag:re:^level::[12]$; "note:{note_type}"; -note:*a*; card:1; card:2 or card:3; "card:{template}"
    flag:1; flag:0; flag:2 or flag:7; -flag:0 is:review; is:new; is:review; is:learn; is:learn is:review
    is:due; is:suspended; -is:suspended -is:new; prop:ivl>30; prop:ivl<=10 is:review; prop:due=1; prop:due<0
    prop:due>=5 prop:due<20; prop:reps>=3; prop:reps=0; prop:lapses>0; prop:rated=-3; prop:rated<-20:1
    rated:1; rated:7; rated:30:1; introduced:40; added:1; added:3 or flag:3; edited:2; nid:{note_id}
    cid:{card_id},1; mid:{note_type_id}; (is:due or prop:lapses>0) -(tag:level or flag:1); <img; [sound\:
"""


def simulate_study(anki_collection, rng):
    """Give the unstudied cards of `anki_collection` histories, flags and tags, and add one note."""
    collection = anki_collection.collection
    today = collection.sched.today
    day_start_ms = collection.sched.day_cutoff * 1000 - _DAY_MS + 1000
    for index, card in enumerate(anki_collection.list_cards()[:300]):
        if card.type or collection.db.scalar("SELECT 1 FROM revlog WHERE cid = ?", card.id):
            continue
        collection.set_user_flag_for_cards(rng.choice([0] * 7 + [*range(1, 8)]), [card.id])
        if index % 3 == 0:
            collection.tags.bulk_add([card.nid], rng.choice(["level::1", "level::2", "level::3", "marked"]))
        if index % 4 == 0:
            continue
        ages = sorted(rng.sample(range(60), rng.randint(1, 5)), reverse=True)
        ratings = [3, *(rng.choice([1, 2, 3, 3, 4]) for _ in ages[1:])]
        rows = [
            (day_start_ms - age * _DAY_MS + index, rating, int(age != ages[0]), 2500, 0)
            for age, rating in zip(ages, ratings, strict=True)
        ]
        is_relearning = ratings[-1] == 1
        interval = 1 if is_relearning else rng.randint(1, 60)
        anki_collection.add_revlog_rows(
            card.id,
            *rows,
            type=2 + is_relearning,
            queue=-1 if index % 11 == 0 else 2 + is_relearning,
            ivl=interval,
            due=today - ages[-1] + interval,
            reps=len(rows),
            lapses=ratings.count(1),
            factor=2500,
        )
    anki_collection.add_note("fresh", "note")


def build_queries(anki_collection, rng):
    """Fill in `_QUERY_TEMPLATES` with names and words from `anki_collection`."""
    cards = anki_collection.list_cards()
    card = rng.choice(cards[:-1])
    note = card.note()
    plain_fields = [(name, value) for name, value in note.items() if re.fullmatch(r"[\w ,.'-]+", value)]
    field, value = rng.choice(plain_fields)
    texts = [convert_html_to_text(field) for card in cards[:300] for field in card.note().fields]
    text = re.sub(r"\[sound:.*?\]", "", "\n".join(texts))
    a, b, c = rng.sample(sorted(set(re.findall(r"\b[a-z]{5,}\b", text))), 3)
    values = {
        "a": a,
        "b": b,
        "c": c,
        "a_wildcard": f"{a[:2]}_{a[3:]}",
        "a_star": f"{a[:3]}*{a[-2:]}",
        "phrase": rng.choice(re.findall(r"\b[a-z]+ [a-z]+\b", text)),
        "field": field,
        "value": value,
        "last_field": note.keys()[-1],
        "deck": anki_collection.collection.decks.name(card.did),
        "note_type": note.note_type()["name"],
        "note_type_id": note.mid,
        "template": card.template()["name"],
        "note_id": note.id,
        "card_id": card.id,
    }
    return [template.strip().format(**values) for template in re.split("[;\n]", _QUERY_TEMPLATES.strip())]


def compare_searches(anki_collection, data_directory, queries):
    """Return the Anki card ids that only flashmt finds and that only Anki finds, by differing query."""
    differences = {}
    with flashmt.open(data_directory) as collection:
        learner = collection.learner()
        collection.import_file(anki_collection.export_package(), history_for=learner)
        anki_ids = dict(learner.context.db.fetch_rows("SELECT id, anki_id FROM card"))
        for query in queries:
            expected_ids = set(anki_collection.collection.find_cards(query))
            actual_ids = {anki_ids[card_id] for card_id in learner.find(query)}
            if actual_ids != expected_ids:
                differences[query] = actual_ids - expected_ids, expected_ids - actual_ids
    return differences


@pytest.mark.slow
@pytest.mark.parametrize(
    "filename", ["genanki-genki-ruby.apkg", "anki2-romanian-typein.apkg", "modern-arabic-audio.apkg"]
)
def test_search_finds_same_cards_as_anki(
    public_data_directory, create_anki_collection, data_directory, filename
):
    anki_collection = create_anki_collection()
    anki_collection.import_package(public_data_directory / "decks" / filename)
    rng = random.Random(0)
    simulate_study(anki_collection, rng)
    differences = compare_searches(anki_collection, data_directory, build_queries(anki_collection, rng))
    # flashmt has no learning steps, so it may count a card that spent days in them as lapsed.
    learning_ids = set(anki_collection.collection.find_cards("is:learn -is:review"))
    assert {
        query: (extra_ids, missing_ids)
        for query, (extra_ids, missing_ids) in differences.items()
        if missing_ids or extra_ids - (learning_ids if re.search("is:review|prop:lapses", query) else set())
    } == {}
