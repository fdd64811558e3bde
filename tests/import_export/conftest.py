import pytest


@pytest.fixture
def import_text(collection, tmp_path):
    """A function that writes `text` to the file `name` and imports it."""

    def import_text(text, name="words.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return collection.import_file(path, **options)

    return import_text
