"""Builders of the files that can be mined."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

from flashmt.dictionary.library import DictionaryLibrary

CONTAINER_XML = """<?xml version="1.0"?>
<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="OPS/book.opf" media-type="application/oebps-package+xml"/></rootfiles>
</container>"""


def build_epub(*chapter_bodies, title="Ein Buch", overrides=()):
    """Return an EPUB 3 whose archive has the chapters in reverse. An override of None omits a member."""
    indices = range(len(chapter_bodies))
    items = "".join(
        f'<item id="c{index}" href="text/part%20{index}.xhtml" media-type="application/xhtml+xml"/>'
        for index in indices
    )
    references = "".join(f'<itemref idref="c{index}"/>' for index in indices)
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": CONTAINER_XML,
        "OPS/book.opf": f"""<package xmlns="http://www.idpf.org/2007/opf" version="3.0">
            <metadata xmlns:dc="http://purl.org/dc/elements/1.1/">
            <dc:title>{title}</dc:title><dc:language>de</dc:language></metadata>
            <manifest><item id="toc" href="toc.xhtml" media-type="application/xhtml+xml" properties="nav"/>
            {items}</manifest><spine><itemref idref="toc"/>{references}</spine></package>""",
        "OPS/toc.xhtml": "<html><body><p>Inhalt</p></body></html>",
    }
    for index in reversed(indices):
        members[f"OPS/text/part {index}.xhtml"] = (
            '<?xml version="1.0" encoding="UTF-8"?><html xmlns="http://www.w3.org/1999/xhtml">'
            f"<head><title/></head><body>{chapter_bodies[index]}</body></html>"
        )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | dict(overrides)).items():
            if content is not None:
                archive.writestr(name, content)
    return buffer.getvalue()


def build_encryption_xml(member_path):
    """Return a META-INF/encryption.xml that lists `member_path`."""
    return f"""<encryption xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
        <EncryptedData xmlns="http://www.w3.org/2001/04/xmlenc#">
        <CipherData><CipherReference URI="{member_path}"/></CipherData></EncryptedData></encryption>"""


def write_kindle_database(path, lookups):
    """Write a vocab.db of `lookups`, each of which is a word, its stem, its language and its sentence."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript("""
            CREATE TABLE WORDS (id TEXT PRIMARY KEY NOT NULL, word TEXT, stem TEXT, lang TEXT,
                category INTEGER DEFAULT 0, timestamp INTEGER DEFAULT 0, profileid TEXT);
            CREATE TABLE LOOKUPS (id TEXT PRIMARY KEY NOT NULL, word_key TEXT, book_key TEXT, dict_key TEXT,
                pos TEXT, usage TEXT, timestamp INTEGER DEFAULT 0);""")
        for index, (word, stem, language, usage) in enumerate(lookups):
            key = f"{language}:{word}"
            connection.execute(
                "INSERT OR IGNORE INTO WORDS (id, word, stem, lang) VALUES (?, ?, ?, ?)",
                (key, word, stem, language),
            )
            connection.execute(
                "INSERT INTO LOOKUPS (id, word_key, usage) VALUES (?, ?, ?)", (index, key, usage)
            )
    return path


GERMAN_WORDS = """
    der article the; ein article a; er pron he; sie pron she; ich pron I; sich pron oneself; und conj and;
    nicht adv not; heute adv today; hier adv here; früh adv early; in prep in; auf prep on; an prep at;
    mit prep with; sein verb to_be; stehen verb to_stand; aufstehen verb to_get_up; schlafen verb to_sleep;
    essen verb to_eat; Essen neuter meal; kommen verb to_come; hereinkommen verb to_come_in;
    Hund masculine dog; Köter masculine dog; Katze feminine cat; Tür feminine door; Garten masculine garden;
    Frau feminine woman; Koch masculine cook; Anna name Anna; Not feminine need; Hand feminine hand;
    Leiter masculine leader; Leiter feminine ladder; zwingen verb to_force; gezwungen adj stilted;
    traurig adv sadly; traurig adj sad; schmiegen verb to_nestle; Truhe feminine chest; morsch adj rotten;
    erinnern verb to_remind,reflexive:to_remember; Schloss neuter castle,palace,manor,lock:Schlüssel;
    Schlüssel masculine key; sehen verb to_see
"""


def add_dictionary(collection, language="de", words=GERMAN_WORDS):
    """Install `words` from a Wiktionary file. Each is a lemma, a part of speech or gender, and senses."""
    lines = []
    for item in words.split(";"):
        lemma, grammar, senses_text = item.split()
        is_noun = grammar in ("masculine", "feminine", "neuter")
        senses = []
        for text in senses_text.replace("_", " ").split(","):
            gloss, _, example = text.removeprefix("reflexive:").partition(":")
            tags = [grammar] * is_noun + ["reflexive"] * text.startswith("reflexive:")
            senses.append({"glosses": [gloss], "tags": tags, "examples": [{"text": example}]})
        entry = {
            "word": lemma,
            "lang_code": language,
            "pos": "noun" if is_noun else grammar,
            "senses": senses,
        }
        lines.append(json.dumps(entry))
    path = collection.folder / f"{language}.jsonl"
    path.write_text("\n".join(lines))
    DictionaryLibrary(collection.folder).add_file(path, language, "en")
