"""Generated media files, and the kinds of damage that they can suffer."""

import random

DAMAGE_FUNCTIONS = {
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 3],
    "last_byte_cut": lambda data: data[:-1],
    "zeroed": lambda data: bytes(len(data)),
    "tail_zeroed": lambda data: data[:100].ljust(len(data), b"\0"),
    "byte_flipped": lambda data: data[:700] + bytes([data[700] ^ 1]) + data[701:],
    "overwritten": lambda data: b"<html>404 Not Found</html>",
}


def generate_audio(seed, size=2000):
    """Return `size` bytes with an MP3 header, which are unrelated for each `seed`."""
    return b"ID3" + random.Random(seed).randbytes(size - 4) + b"\x01"


def write_audio_deck(directory, data_by_name):
    """Write the files `data_by_name` and a word list with one card for each. Return the list's path."""
    directory.mkdir(exist_ok=True)
    for name, data in data_by_name.items():
        (directory / name).write_bytes(data)
    path = directory / "sounds.tsv"
    path.write_text("".join(f"word {index}\t[sound:{name}]\n" for index, name in enumerate(data_by_name)))
    return path


def read_media_backups(data_directory):
    """Return the contents of the overwritten media files that `data_directory` keeps."""
    return {path.read_bytes() for path in data_directory.glob("backups/media/*")}
