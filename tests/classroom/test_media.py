"""Damaged and replaced media files, through a hub."""

import pytest

from tests.support.media_files import generate_audio, read_media_backups, write_audio_deck


@pytest.mark.slow
def test_hub_repairs_damage_and_delivers_replacement(published_classroom, teacher, join_class, tmp_path):
    audio = generate_audio(0)
    teacher.collection.import_file(write_audio_deck(tmp_path / "deck", {"x.mp3": audio}), "words")
    teacher.run_sync()
    member = join_class("Ana")
    paths = [device.collection.media_directory / "x.mp3" for device in (teacher, member)]

    for repair in (lambda device: device.run_sync(), lambda device: device.collection.verify()):
        for device, path in zip((teacher, member), paths, strict=True):
            path.write_bytes(audio[:100])
            repair(device)
        assert [path.read_bytes() for path in paths] == [audio, audio]

    paths[0].write_bytes(generate_audio(1))
    teacher.run_sync()
    member.run_sync()
    assert paths[1].read_bytes() == generate_audio(1)
    assert audio in read_media_backups(member.data_directory)
