"""Durability of imported media files."""

import os
import sys

import pytest

from tests.support.media_files import generate_audio, write_audio_deck


@pytest.mark.skipif(sys.platform != "linux", reason="the test observes fsync on directories")
def test_import_flushes_files_and_directory_before_commit(create_device, tmp_path, monkeypatch):
    device = create_device()
    path = write_audio_deck(tmp_path / "deck", {f"{index}.mp3": generate_audio(index) for index in range(3)})
    flushed_inodes = set()
    inodes_by_step = {}
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed_inodes.add(os.fstat(descriptor).st_ino))
    device.collection.import_file(
        path, report=lambda step, _: inodes_by_step.setdefault(step, {*flushed_inodes})
    )
    directory = device.collection.media_directory
    expected_inodes = {path.stat().st_ino for path in (directory, *directory.iterdir())}
    assert len(expected_inodes) == 4
    assert expected_inodes <= inodes_by_step["Adding cards"]


def test_import_records_digest_of_file_larger_than_copy_buffer(create_device, tmp_path):
    collection = create_device().collection
    collection.import_file(write_audio_deck(tmp_path / "deck", {"a.mp3": generate_audio(0, 2**20 + 1)}))
    assert collection.verify().problems == []


def test_import_overwrites_empty_file_of_interrupted_import(create_device, tmp_path):
    collection = create_device().collection
    collection.media_directory.mkdir()
    (collection.media_directory / "a.mp3").touch()
    collection.import_file(write_audio_deck(tmp_path / "deck", {"a.mp3": generate_audio(0)}))
    assert [path.read_bytes() for path in collection.media_directory.iterdir()] == [generate_audio(0)]


def test_import_does_not_reuse_name_of_missing_file(create_device, tmp_path):
    collection = create_device().collection
    collection.import_file(write_audio_deck(tmp_path / "first", {"a.mp3": generate_audio(0)}), "first")
    (collection.media_directory / "a.mp3").unlink()
    collection.import_file(write_audio_deck(tmp_path / "second", {"a.mp3": generate_audio(1)}), "second")
    [path] = collection.media_directory.iterdir()
    assert path.name != "a.mp3"
