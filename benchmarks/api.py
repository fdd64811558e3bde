"""Timings of the API calls, alternating with the `anki` package where it has an equivalent. See speed.py."""

import statistics
import time
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count, islice

import anki.collection
from synthetic_collection import LEARNER_NAME

import flashmt
from flashmt import Goal

NEW_CARDS_PER_DAY = 300
ABSENCE_DAYS = 20  # so that the measured day has enough reviews
SEARCH_QUERIES = ["kalo", "tag:lesson7", "is:due", "deck:words ba"]
ANSWERS_PER_TURN = 20


def time_functions(*functions, repeat_count=1, setup=lambda: None):
    """Return the median seconds of each function. `setup` runs, untimed, before each round of calls."""
    durations_by_function = [[] for _ in functions]
    for _ in range(repeat_count):
        setup()
        for function, durations in zip(functions, durations_by_function, strict=True):
            start = time.perf_counter()
            function()
            durations.append(time.perf_counter() - start)
    return [*map(statistics.median, durations_by_function)]


def measure_api(data_directory, anki_path):
    """Yield each operation's name with a list of flashmt's seconds and, if it has the operation, Anki's.

    Both collections are modified.
    """
    now = datetime.now(UTC) + timedelta(ABSENCE_DAYS - 1)
    with (
        flashmt.open(data_directory, clock=lambda: now) as collection,
        closing(open_anki_collection(anki_path)) as anki_collection,
    ):
        learner = collection.learner(LEARNER_NAME)
        learner.set_goal("Words", new_per_day=NEW_CARDS_PER_DAY)
        yield "plan after a new goal", time_functions(learner.schedule.plan)
        now += timedelta(days=1)
        yield "plan a new day", time_functions(learner.schedule.plan)
        yield "the day's first card", time_functions(learner.next_card, anki_collection.sched.getCard)
        yield "deck list, first time", time_functions(learner.decks, anki_collection.sched.deck_due_tree)
        yield from measure_study(learner, anki_collection)
        yield from measure_queries(learner, anki_collection)
        yield from measure_planning(learner)
        yield from measure_edits(collection, learner, anki_collection)
        card_ids = learner.find()
        yield (
            "replay the log into memory states",
            time_functions(lambda: learner.scheduler.memory_cache.refresh_cards(card_ids)),
        )


def open_anki_collection(anki_path):
    """Open the collection in Anki with FSRS, and with the same backlog and limits as in flashmt."""
    collection = anki.collection.Collection(str(anki_path))
    collection.set_config("fsrs", True)
    collection.db.execute("UPDATE cards SET due = due - ? WHERE queue = 2", ABSENCE_DAYS)
    deck_id = collection.decks.id("Words")
    collection.decks.select(deck_id)
    options = collection.decks.config_dict_for_deck_id(deck_id)
    options["new"]["perDay"] = NEW_CARDS_PER_DAY
    options["rev"]["perDay"] = 9999
    collection.decks.update_config(options)
    return collection


def measure_study(learner, anki_collection):
    """Time the study operations. Each program completes its whole day."""
    anki_scheduler = anki_collection.sched

    def answer_in_flashmt():
        if card := learner.next_card():
            assert card.front
            assert card.back
            learner.answer(card, 3, seconds=5)
            return "new card" if card.new else "review"
        return None

    def answer_in_anki():
        if card := anki_scheduler.getCard():
            assert card.question()
            assert card.answer()
            kind = {0: "new card", 2: "review"}.get(card.type, "learning step")
            anki_scheduler.answerCard(card, 3)
            return kind
        return None

    def answer_in_both():
        answer_in_flashmt()
        answer_in_anki()

    def iter_timed_answers(answer_next_card):
        while (start := time.perf_counter()) and (kind := answer_next_card()):
            yield kind, time.perf_counter() - start

    yield (
        "deck list",
        time_functions(learner.decks, anki_scheduler.deck_due_tree, repeat_count=5, setup=answer_in_both),
    )
    yield (
        "undo and next card",
        time_functions(
            lambda: (learner.undo(), learner.next_card()),
            lambda: (anki_collection.undo(), anki_scheduler.getCard()),
            repeat_count=5,
            setup=answer_in_both,
        ),
    )
    yield (
        "bury and next card",
        time_functions(
            lambda: (learner.bury([learner.next_card().id]), learner.next_card()),
            lambda: (anki_scheduler.bury_cards([anki_scheduler.getCard().id]), anki_scheduler.getCard()),
            repeat_count=5,
        ),
    )
    sessions = [iter_timed_answers(answer_in_flashmt), iter_timed_answers(answer_in_anki)]
    durations_by_kind = defaultdict(lambda: ([], []))
    while answers := [
        (program_index, kind, seconds)
        for program_index, session in enumerate(sessions)
        for kind, seconds in islice(session, ANSWERS_PER_TURN)
    ]:
        for program_index, kind, seconds in answers:
            durations_by_kind[kind][program_index].append(seconds)
    for kind in ("review", "new card"):
        yield f"fetch, render and answer a {kind}", [*map(statistics.median, durations_by_kind[kind])]


def measure_queries(learner, anki_collection):
    """Time searches, a card's history and the statistics."""
    for query in SEARCH_QUERIES:
        yield (
            f"search {query}",
            time_functions(
                lambda query=query: learner.find(query),
                lambda query=query: anki_collection.find_cards(query, order=True),
                repeat_count=5,
            ),
        )
    yield "sort all by recall", time_functions(lambda: learner.find(order="recall"))
    card_id = learner.find("is:begun")[0]
    anki_card_id = anki_collection.find_cards("is:review")[0]
    yield (
        "a card's history",
        time_functions(
            lambda: learner.history(card_id),
            lambda: anki_collection.get_review_logs(anki_card_id),
            repeat_count=5,
        ),
    )
    yield (
        "statistics, first time",
        time_functions(
            lambda: learner.stats().streak, lambda: anki_collection._backend.graphs(search="", days=0)
        ),
    )
    yield "statistics", time_functions(lambda: learner.stats().streak, repeat_count=5)
    yield "words remembered over time, first time", time_functions(lambda: learner.stats().remembered_history)


def measure_planning(learner):
    """Time the planner's queries, which have no equivalent in Anki."""
    card_id = learner.find("is:begun")[0]
    yield "five more minutes", time_functions(learner.more)
    yield "the coming 30 days", time_functions(learner.schedule.outlook)
    yield "explain a card", time_functions(lambda: learner.schedule.explain(card_id))
    yield "what if", time_functions(lambda: learner.goals.what_if("Words", Goal(recall=0.9)))


def measure_edits(collection, learner, anki_collection):
    """Time single and bulk edits."""
    notes = collection.notes
    counter = count()
    anki_notetype = anki_collection.models.by_name("Basic")

    def add_flashmt_note():
        notes.add("Words", f"word {next(counter)}", "meaning")

    def add_anki_note():
        note = anki_collection.new_note(anki_notetype)
        note.fields = [f"word {next(counter)}", "meaning"]
        anki_collection.add_note(note, 1)

    yield "add a note", time_functions(add_flashmt_note, add_anki_note, repeat_count=9)

    card_ids = learner.find()[::10]
    anki_card_ids = anki_collection.find_cards("")[::10]
    note_id = learner.card(card_ids[0]).note_id
    anki_note_id = anki_collection.get_card(anki_card_ids[0]).nid

    def edit_flashmt_note():
        notes.edit(note_id, {"Back": f"meaning {next(counter)}"})

    def edit_anki_note():
        note = anki_collection.get_note(anki_note_id)
        note["Back"] = f"meaning {next(counter)}"
        anki_collection.update_note(note)

    yield "edit a note", time_functions(edit_flashmt_note, edit_anki_note, repeat_count=9)

    anki_note_ids = anki_collection.find_notes("")[::10]
    anki_deck_id = anki_collection.decks.id("Elsewhere")
    bulk_edits = {
        "suspend": (
            lambda: learner.suspend(card_ids),
            lambda: anki_collection.sched.suspend_cards(anki_card_ids),
        ),
        "undo that for": (learner.undo, anki_collection.undo),
        "tag": (
            lambda: notes.tag(card_ids, ["new"]),
            lambda: anki_collection.tags.bulk_add(anki_note_ids, "new"),
        ),
        "move": (
            lambda: notes.move(card_ids, "Elsewhere"),
            lambda: anki_collection.set_deck(anki_card_ids, anki_deck_id),
        ),
        "delete": (
            lambda: notes.delete(card_ids),
            lambda: anki_collection.remove_notes_by_card(anki_card_ids),
        ),
    }
    for name, functions in bulk_edits.items():
        yield f"{name} a tenth of the cards", time_functions(*functions)
