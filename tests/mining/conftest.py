import io

import pytest

from tests.support.books import add_dictionary


@pytest.fixture
def mine_text(collection):
    """A function that mines a string with a small German dictionary, by default into the deck "Buch"."""
    add_dictionary(collection)

    def mine_text(text, deck="Buch", language="de", **options):
        return collection.mining.mine_file(io.BytesIO(text.encode()), deck, language=language, **options)

    return mine_text


@pytest.fixture
def preview_words(mine_text):
    """A function that returns the words of a string by lemma, and changes nothing."""
    return lambda text, **options: {
        word.lemma: word for word in mine_text(text, dry_run=True, **options).preview.words
    }
