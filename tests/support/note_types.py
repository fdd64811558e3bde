"""A deck whose notes have a note type from Anki."""

from flashmt.rendering.notetype import CardTemplate, NoteType

VOCABULARY_TYPE = NoteType(
    "Vocab",
    ("Id", "Word", "Reading", "Meaning", "Example", "Reverse"),
    (
        CardTemplate("Recognition", "{{Word}}", "{{Meaning}}"),
        CardTemplate("Recall", "{{#Reverse}}{{Meaning}}{{/Reverse}}", "{{Word}}"),
    ),
    anki_id=1,
)


def add_vocabulary_note(collection, deck="vocab", note_type=VOCABULARY_TYPE):
    return collection.notes.add_fields(deck, note_type, ["1", "el sol", "", "sun", "", ""])


def get_last_note_fields(collection, learner):
    """Return the non-empty fields of the note that was added last, by name."""
    note = collection.notes.get(learner.card(learner.find()[-1]).note_id)
    return {field.name: field.text for field in note.fields if field.text}
