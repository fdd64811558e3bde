"""Matching a file's notes to stored notes, when a file is imported again."""

import unicodedata

import pytest

from flashmt.import_export.typos import is_typo
from tests.support.imports import WORD_LIST, get_card_sides, get_note_counts

HABLAR = "yo,hablo\ntú,hablas\nél,habla\nnosotros,hablamos\n"


def test_reimport_adds_nothing_when_rows_are_reordered_in_numbered_copy(import_text):
    assert get_note_counts(import_text(WORD_LIST + "sol,sun\n")) == (9, 0, 0)
    assert get_note_counts(
        import_text("sol,sun\n" + "".join(reversed(WORD_LIST.splitlines(True))), "words (1).csv")
    ) == (0, 0, 9)


@pytest.mark.parametrize(("old_text", "new_text"), [("cta", "cat"), ("perro", "pero"), ("bench", "a seat")])
def test_correction_keeps_card_id(import_text, learner, old_text, new_text):
    import_text(WORD_LIST)
    initial_sides = get_card_sides(learner)
    assert get_note_counts(import_text(WORD_LIST.replace(old_text, new_text))) == (0, 1, 7)
    assert get_card_sides(learner) == {
        card_id: tuple(side.replace(old_text, new_text) for side in sides)
        for card_id, sides in initial_sides.items()
    }


@pytest.mark.parametrize("second_path", ["words.csv", "other/words.csv", "other.csv"])
@pytest.mark.parametrize(
    ("first_text", "second_text"),
    [
        (HABLAR, "yo,como\ntú,comes\nél,come\nnosotros,comemos\n"),
        ("yo,hablo\ntú,hablas\nél,habla\n", "yo,hallo\ntú,hallas\nél,halla\n"),
        (HABLAR, "yo,hablé\ntú,hablaste\nél,habló\nnosotros,hablamos\n"),
        ("1,uno\n2,dos\n3,tres\n", "1,uno\n2,due\n3,tre\n"),
        ("Katze,die\n", "Maus,die\n"),
        ("Hand,die\n", "Wand,die\n"),
        ("banco,bank\n", "banco,bench\n"),
        ("perro,dog\ngato,cat\n", "dog,perro\ncat,gato\n"),
        (WORD_LIST, WORD_LIST.replace("perro", "el can")),
    ],
)
def test_import_overwrites_no_card_when_list_differs(
    import_text, learner, first_text, second_text, second_path
):
    import_text(first_text, deck="all")
    initial_sides = get_card_sides(learner)
    import_text(second_text, second_path, deck="all")
    sides = get_card_sides(learner)
    assert initial_sides.items() <= sides.items()
    assert sorted(map(",".join, sides.values())) == sorted(set((first_text + second_text).splitlines()))


def test_reimport_corrects_only_latest_list_when_path_is_reused(import_text, learner):
    import_text(WORD_LIST)
    import_text(HABLAR)
    summary = import_text(HABLAR.replace("hablo", "yo hablo") + "sol,G in music\n")
    assert get_note_counts(summary) == (1, 1, 3)
    assert {("sol", "sun"), ("yo", "yo hablo")} <= set(get_card_sides(learner).values())


def test_reimport_updates_both_sides_when_guid_is_same(import_text):
    import_text("guid,front,back\nk3Xa,perro,dog\n", deck="all")
    assert get_note_counts(import_text("guid,front,back\nk3Xa,el can,hound\n", "v2.csv", deck="all")) == (
        0,
        1,
        0,
    )


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected"),
    [
        ("freind", "friend", True),
        ("neccesary", "necessary", True),
        ("cancion", "Canción.", True),
        ("icecream", "ice cream", True),
        ("to definately go", "to definitely go", True),
        ("Maus", "Haus", False),
        ("der", "des", False),
        ("year 1990", "year 1991", False),
        ("C++", "C#", False),
        ("たべます", "たべました", False),
        ("中华人民", "中华人名", False),
        ("?", "!", False),
    ],
)
def test_is_typo_distinguishes_misspellings_from_other_words(old_text, new_text, expected):
    assert is_typo(old_text, new_text) == expected


def test_reimport_changes_nothing_when_only_normalization_differs(import_text, learner):
    text = "français,back\ncafé,coffee\n\ufa46,shore\n한국,Korea\n"
    import_text(unicodedata.normalize("NFC", text))
    initial_sides = get_card_sides(learner)
    decomposed_text = unicodedata.normalize("NFD", text).replace("\u6e1a", "\ufa46")
    assert get_note_counts(import_text(decomposed_text)) == (0, 0, 3)
    assert get_card_sides(learner) == initial_sides


def test_reimport_keeps_cards_when_reader_yields_other_columns(import_text, learner):
    import_text("pes,malý pes,cs,dog\nvoda,studená voda,cs,water\n", front="1", back="2")
    card_ids = get_card_sides(learner).keys()
    import_text("term,meaning,example\npes,dog,malý pes\nvoda,water,studená voda\n")
    assert get_card_sides(learner).keys() == card_ids
    assert [card.rendered_card.answer for card in learner.cards()] == ["dog", "water"]


def test_import_derives_same_ids_when_only_normalization_differs(create_device, tmp_path):
    rows_by_form = {}
    for form in "NFC", "NFD":
        path = tmp_path / form / unicodedata.normalize(form, "café.csv")
        path.parent.mkdir()
        path.write_text(unicodedata.normalize(form, "français,back\ncafé,coffee\n한국,Korea\n"))
        device = create_device()
        device.collection.import_file(path)
        query = "SELECT id, note_type_id, key, imported, source FROM note ORDER BY id"
        rows_by_form[form] = device.learner.context.db.fetch_rows(query)
    assert rows_by_form["NFC"] == rows_by_form["NFD"]


def test_correction_keeps_reviews_and_due_day(import_text, learner, clock):
    import_text("Q: gato\nA: cta\n", "cat.md")
    (card,) = learner.cards()
    for _ in range(3):
        learner.answer(card, 3)
        clock.advance_time(days=1)
    due = learner.card(card.id).due
    import_text("Q: gato\nA: cat\n", "elsewhere/cat.md")
    (corrected,) = learner.cards()
    assert (corrected.id, corrected.back, corrected.reviews, corrected.due) == (card.id, "cat", 3, due)


def test_reimport_adds_second_meaning_without_deleting_missing_row(import_text, learner):
    import_text(WORD_LIST)
    assert get_note_counts(import_text(WORD_LIST.replace("luz,light\n", "sol,G in music\n"))) == (1, 0, 7)
    assert len(get_card_sides(learner)) == 9


def test_reimport_corrects_only_typos_when_file_has_few_rows(import_text):
    import_text(WORD_LIST)
    summary = import_text("gato,cat\nsol,G in music\n")
    assert get_note_counts(summary) == (1, 1, 0)
    assert list(map(str, summary.changes)) == ["line 1: was “gato | cta”, and is now: gato | cat"]


def test_correction_is_added_with_notice_when_ambiguous(import_text):
    import_text(WORD_LIST)
    summary = import_text(WORD_LIST.replace("banco,bank\nbanco,bench", "banco,shoal"))
    assert get_note_counts(summary) == (1, 0, 6)
    assert "several cards" in summary.remarks[0].reason


def test_import_keeps_cards_when_list_is_unrelated(import_text, learner):
    import_text("dog,perro\ncat,gato\nsun,sol\nsea,mar\n", "spanish/words.csv", deck="all")
    summary = import_text("dog,cão\ncat,gata\nsun,sol\nsea,o mar\n", "portuguese/words.csv", deck="all")
    assert get_note_counts(summary) == (3, 0, 1)
    assert get_note_counts(import_text("dog,to pester\n", "verbs.csv", deck="all")) == (1, 0, 0)
    assert {("dog", "perro"), ("cat", "gato")} <= set(get_card_sides(learner).values())


def test_reimport_matches_by_deck_when_file_is_renamed(import_text):
    import_text(WORD_LIST, deck="Spanish")
    assert get_note_counts(import_text(WORD_LIST.replace("cta", "cat"), "words v2.csv", deck="spanish")) == (
        0,
        1,
        7,
    )


def test_import_adds_duplicates_with_notice_when_deck_differs(import_text):
    import_text(WORD_LIST, deck="A")
    summary = import_text(WORD_LIST, deck="B")
    assert (summary.notes, summary.decks) == (8, ["B"])
    assert "duplicate of a note in “A”" in summary.remarks[0].reason


def test_reimport_keeps_local_edit_until_row_changes(import_text, collection, learner):
    import_text("front,back\n" + WORD_LIST)
    (card,) = learner.cards("gato")
    collection.notes.edit(card.note_id, {"back": "cat"}, ["mine"])
    assert get_note_counts(import_text("front,back\n" + WORD_LIST)) == (0, 0, 8)
    assert learner.card(card.id).back == "cat"
    summary = import_text("front,back\n" + WORD_LIST.replace("cta", "tomcat"))
    assert "replaces an edit made here" in summary.remarks[0].reason
    assert (learner.card(card.id).back, collection.notes.get(card.note_id).tags) == ("tomcat", ("mine",))


def test_reimport_adds_rows_to_renamed_deck_with_its_direction(import_text, collection, learner):
    assert import_text(WORD_LIST, reverse=True).cards == 16
    collection.decks.rename("words", "Spanish")
    summary = import_text(WORD_LIST + "pan,bread\n")
    assert (summary.cards, summary.decks, collection.decks.names()) == (2, ["Spanish"], ["Spanish"])


def test_reimport_undeletes_cards_with_history(import_text, collection, learner):
    import_text(WORD_LIST)
    learner.answer(next(learner.cards()), 3)
    collection.decks.delete("words")
    assert import_text(WORD_LIST).cards == 8
    assert sum(card.reviews for card in learner.cards()) == 1


def test_reimport_keeps_field_mapping_unless_overridden(import_text, learner):
    import_text(WORD_LIST, front="2")
    assert get_note_counts(import_text(WORD_LIST + "pan,bread\n")) == (1, 0, 8)
    assert {("dog", "perro"), ("bread", "pan")} <= set(get_card_sides(learner).values())
    assert get_note_counts(import_text(WORD_LIST, front="1")) == (0, 8, 0)
    assert ("perro", "dog") in get_card_sides(learner).values()


def test_reimport_updates_notes_when_column_is_added(import_text, learner):
    import_text("front,back\nperro,dog\ngato,cat\n")
    assert get_note_counts(import_text("front,back,example\nperro,dog,Mi perro.\ngato,cat,Tu gato.\n")) == (
        0,
        2,
        0,
    )
    assert next(learner.cards()).back == "dog\nMi perro."


def test_reimport_keeps_progress_with_notice_when_guid_differs(collection, learner, create_anki_collection):
    paths = []
    for guid in "ab":
        anki = create_anki_collection()
        anki.add_note("Peru", "Lima", guid=guid)
        paths.append(anki.export_package())
    collection.import_file(paths[0])
    learner.answer(next(learner.cards()), 3)
    assert "duplicate" in collection.import_file(paths[1]).remarks[0].reason
    assert [card.reviews for card in learner.cards()] == [1]


def test_import_keeps_unrelated_notes_when_guids_collide(collection, learner, create_anki_collection):
    for name, word in ("Spanish", "perro"), ("French", "chien"):
        anki = create_anki_collection()
        anki.add_note(word, "dog", guid="1", deck=name)
        collection.import_file(anki.export_package(f"{name}.apkg"))
    assert [card.front for card in learner.cards()] == ["perro", "chien"]


def test_reimport_updates_notes_only_from_newer_package(collection, learner, create_anki_collection):
    anki = create_anki_collection()
    note = anki.add_note("{{c1::Ich}} habe Hunger", note_type="Cloze")
    collection.import_file(old_path := anki.export_package("old.apkg"))
    anki.collection.db.execute(
        "UPDATE notes SET flds = ?, mod = mod + 9", "{{c1::Du}} hast {{c2::Durst}}\x1f"
    )
    anki.collection.after_note_updates([note.id], mark_modified=False, generate_cards=True)
    summary = collection.import_file(anki.export_package("new.apkg"))
    assert (summary.updated, summary.cards) == (1, 1)
    assert "older" in collection.import_file(old_path).remarks[0].reason
    assert [card.front for card in learner.cards()] == ["[...] hast Durst", "Du hast [...]"]


def test_reimport_corrects_text_when_encoding_is_overridden(collection, learner, tmp_path):
    path = tmp_path / "words.csv"
    path.write_bytes("да,yes\nнет,no\n".encode("cp1251"))
    collection.import_file(path, encoding="cp1252")
    assert get_note_counts(collection.import_file(path, encoding="cp1251")) == (0, 2, 0)
    assert [card.front for card in learner.cards()] == ["да", "нет"]


@pytest.mark.parametrize(
    ("text", "expected_counts"),
    [
        ("[Ich] habe <viel> [Hunger].", (1, 0, 0)),
        ("[Ich] habe [Hungr].", (0, 1, 0)),
        ("[Ich] weiß leider nicht mehr so genau, wie man das Wort [Hunger] richtig schreibt.", (1, 0, 0)),
    ],
)
def test_reimport_updates_cloze_only_when_sentence_is_similar(import_text, text, expected_counts):
    import_text("C: [Ich] habe [Hunger].\n", "gaps.md")
    assert get_note_counts(import_text(f"C: {text}\n", "gaps.md")) == expected_counts


@pytest.mark.parametrize(
    ("sentence", "expected_counts"),
    [
        ("Wir [trinken] [Tee].", (0, 1, 0)),
        ("[Wir] [trinken] Tee.", (1, 0, 1)),  # The first card would ask another word.
        ("Wir trinken [Tee].", (1, 0, 1)),
    ],
)
def test_reimport_updates_cloze_only_when_existing_deletions_are_kept(import_text, sentence, expected_counts):
    other_notes = "C: Du [isst] Brot.\n\nC: Er [liest] gern.\n\n"
    import_text(f"{other_notes}C: Wir [trinken] Tee.\n", "gaps.md")
    summary = import_text(f"{other_notes}C: {sentence}\n", "gaps.md")
    assert (summary.notes, summary.updated, len(summary.suggestions)) == expected_counts


def test_import_matches_anki_note_when_exported_row_has_field_labels(
    collection, create_anki_collection, tmp_path
):
    anki = create_anki_collection()
    anki.add_note_type("Scripted", ["Word", "Meaning", "Plural"], ("<script>'{{Word}}'</script>", ""))
    anki.add_note("Hund", "dog", "Hunde", note_type="Scripted", deck="German")
    collection.import_file(anki.export_package())
    (tmp_path / "old.csv").write_text('front,back,tags,deck\nHund,"dog\nPlural: Hunde",,German\n')
    assert collection.import_file(tmp_path / "old.csv").notes == 0
