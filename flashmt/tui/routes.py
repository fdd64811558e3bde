"""The names, keys and titles of the global navigation targets. `screen_factory` creates their screens."""

from typing import NamedTuple


class Route(NamedTuple):
    """A screen or dialog that one key opens from any screen."""

    key: str
    title: str
    description: str


ROUTES = frozendict(
    {
        "decks": Route("d", "Decks", "Today's work in each deck"),
        "study": Route("s", "Study", "Study today's cards"),
        "add": Route("a", "Add", "Add a card"),
        "browse": Route("b", "Browse", "Find and change cards"),
        "schedule": Route("c", "Schedule", "The coming days' cards and minutes"),
        "stats": Route("t", "Stats", "What you have done and remember"),
        "confusions": Route("X", "Confused words", "Compare and drill the words that you mix up"),
        "coverage": Route("R", "Reading", "How much of a deck's text you understand"),
        "import": Route("I", "Import", "Import a deck from a file"),
        "mine": Route("M", "Mine", "Make cards of the words of a book, subtitles or a Kindle"),
        "undo_import": Route("U", "Undo import", "Take back the last import"),
        "export": Route("E", "Export", "Write cards or a backup to a file"),
        "deleted": Route("D", "Deleted items", "Restore deleted decks and cards"),
        "starters": Route("plus", "Starter decks", "Add a deck that comes with flashmt"),
        "lookup": Route("L", "Look up", "Find a word in the dictionary"),
        "dictionaries": Route("B", "Dictionaries", "Add or remove a dictionary"),
        "generate": Route("F", "Frequent words", "Make a deck of a language's most frequent words"),
        "week": Route("W", "Your week", "A daily limit, lighter days and days off"),
        "sync": Route("y", "Sync", "Merge with your other machines and classes"),
        "anki": Route("A", "Sync with Anki", "Merge both ways with an Anki profile"),
        "join": Route("J", "Join a class", "With the invitation from its teacher"),
        "class": Route("C", "Class", "The teacher's report and lessons"),
        "gender": Route("G", "Gender lesson", "Which endings take which article, in the current deck"),
        "placement": Route("P", "Placement test", "Find the words that you know in the current deck"),
        "learners": Route("l", "Learners", "Switch or add a learner"),
        "settings": Route("comma", "Settings", "Theme, buttons and sound"),
        "help": Route("f1", "Help", "The keys, and what the grades mean"),
    }
)

ROOT_ROUTES = ("decks", "study")
"""The routes whose screen replaces the entire screen stack."""

NAVIGATION_BAR_ROUTES = ("decks", "study", "add", "browse", "schedule", "stats")
