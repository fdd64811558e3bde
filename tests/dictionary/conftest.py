import pytest

from flashmt.dictionary.library import DictionaryLibrary


@pytest.fixture
def library(data_directory):
    return DictionaryLibrary(data_directory)


@pytest.fixture
def look_up(library):
    """A function that returns the entries of a word in the language of the last added dictionary."""

    def look_up(word):
        with library.open_language(library.list_dictionaries()[0][0].language) as dictionary:
            return dictionary.look_up(word)

    return look_up
