"""Writers of small dictionaries in each format, and a server that imitates WikDict's."""

import base64
import gzip
import json
import sqlite3
import struct
import threading
import zipfile
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

SPANISH_TABLE = """word\tmeaning
el perro\tdog
la casa\thouse, home
el agua\twater
la canción\tsong
desarrollar\tto develop
ir\tto go
tener\tto have
el año\tyear
de\tof, from
"""


def add_spanish_table(collection, directory):
    """Install `SPANISH_TABLE` as the dictionary "es-en"."""
    path = directory / "es-en.tsv"
    path.write_text(SPANISH_TABLE, encoding="utf-8")
    return collection.dictionaries.add(path)


def write_dictd(path, articles):
    """Write the (headword, text) `articles` to `path`, an `.index`, and to a `.dict.dz` beside it."""

    def encode_number(number):
        return base64.b64encode(number.to_bytes(6)).decode().lstrip("A") or "A"

    data, lines = b"", []
    for headword, text in articles:
        lines.append(f"{headword}\t{encode_number(len(data))}\t{encode_number(len(text.encode()))}\n")
        data += text.encode()
    path.write_text("".join(sorted(lines)), encoding="utf-8")
    path.with_suffix(".dict.dz").write_bytes(gzip.compress(data))
    return path


def write_freedict(path, texts):
    """Write FreeDict articles, each of which starts with `headword /reading/`."""
    return write_dictd(path, [(text.partition(" /")[0].lower(), text + "\n\n") for text in texts])


def write_stardict(path, definitions, type_code="h", synonyms=None):
    """Write `definitions` by headword to `path`, an `.ifo`, and to the files beside it."""
    data = index = b""
    headwords = sorted(definitions)
    for headword in headwords:
        definition = definitions[headword].encode()
        index += headword.encode() + b"\0" + struct.pack(">II", len(data), len(definition))
        data += definition
    path.write_text(
        f"StarDict's dict ifo file\nversion=2.4.2\nbookname=Test words\nwordcount={len(headwords)}\n"
        f"idxfilesize={len(index)}\nauthor=The authors\nsametypesequence={type_code}\n"
    )
    path.with_suffix(".idx").write_bytes(index)
    path.with_suffix(".dict.dz").write_bytes(gzip.compress(data))
    if synonyms:
        records = (
            form.encode() + b"\0" + struct.pack(">I", headwords.index(word))
            for form, word in synonyms.items()
        )
        path.with_suffix(".syn").write_bytes(b"".join(records))
    return path


def write_yomitan(path, terms, **index):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "index.json", json.dumps({"title": "Test terms", "format": 3, "revision": "1"} | index)
        )
        archive.writestr("term_bank_1.json", json.dumps(terms))
    return path


def write_json_lines(path, words):
    path.write_text("".join(json.dumps(word) + "\n" for word in words))
    return path


def build_wikdict_files():
    """Return the content of `es-en.sqlite3` and `es.sqlite3` by name, with wikdict-gen's columns."""
    pair_script = """
        CREATE TABLE translation (
            lexentry, sense_num, sense, written_rep, trans_list, score, is_good, importance);
        INSERT INTO translation VALUES
            ('spa/banco__sustantivo__1', '02', 'asiento largo', 'banco', 'bench | pew', 100, 1, 1),
            ('spa/banco__sustantivo__1', '01', 'empresa', 'banco', 'bank', 100, 1, 1),
            ('spa/ir__verbo__1', '01', 'moverse', 'ir', 'go', 100, 1, 1),
            (NULL, NULL, NULL, 'casa', 'house', 4, 0, 1);
        CREATE TABLE simple_translation (written_rep, trans_list, max_score, rel_importance);
        INSERT INTO simple_translation VALUES
            ('banco', 'bank | bench', 100, 1), ('hola', 'hello | hi', 2, NULL);
    """
    language_script = """
        CREATE TABLE entry (lexentry, vocable, written_rep, part_of_speech, gender, pronun_list);
        INSERT INTO entry VALUES
            ('spa/banco__sustantivo__1', 'spa/banco', 'banco', 'noun', 'masculine', 'ˈbaŋ.ko | ˈban.ko'),
            ('spa/casa__sustantivo__1', 'spa/casa', 'casa', 'noun', 'feminine', NULL),
            ('spa/ir__verbo__1', 'spa/ir', 'ir', 'verb', NULL, NULL);
        CREATE TABLE form (lexentry, other_written_full, pos, other_written);
        INSERT INTO form VALUES ('spa/ir__verbo__1', 'yo fui', 'verb', 'fui');
    """
    return {
        "es-en.sqlite3": serialize_database(pair_script),
        "es.sqlite3": serialize_database(language_script),
    }


def serialize_database(script):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(script)
        return connection.serialize()


class _FileHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/")
        self.server.requested_names.append(name)
        content = self.server.files.get(name, 404)
        if isinstance(content, int):
            self.send_error(content)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(self.server.declared_lengths.get(name, len(content))))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_wikdict(monkeypatch):
    """Yield a server on 127.0.0.1 that downloads use. Its `files` hold bytes or an HTTP status by name."""
    with HTTPServer(("127.0.0.1", 0), _FileHandler) as server:
        server.files, server.declared_lengths, server.requested_names = build_wikdict_files(), {}, []
        monkeypatch.setenv("FLASHMT_DICTIONARY_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=[0.005])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
