"""`.flashmt` archives: the database, media and settings of a data directory in one ZIP file."""

import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from flashmt.config import DATABASE_FILENAME, MEDIA_DIRECTORY_NAME, SETTINGS_FILENAME
from flashmt.errors import FlashmtError
from flashmt.files import atomic_write
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.store.backups import copy_database

ARCHIVE_SUFFIX = ".flashmt"
MAX_EXTRACTED_ARCHIVE_BYTES = 100 * 2**30


def create_archive(
    data_directory: Path, archive_path: Path, report: ProgressCallback = ignore_progress
) -> None:
    """Write every learner's data, the media and the settings to `archive_path`. Passwords are excluded."""
    paths = list_settings_and_media_files(data_directory)
    with (
        atomic_write(archive_path) as temp_path,
        tempfile.TemporaryDirectory(dir=archive_path.parent) as temp_directory,
    ):
        database_copy = Path(temp_directory, DATABASE_FILENAME)
        report("Copying the collection", 0)
        copy_database(data_directory / DATABASE_FILENAME, database_copy)
        with zipfile.ZipFile(temp_path, "w", strict_timestamps=False) as archive:
            archive.write(database_copy, DATABASE_FILENAME, zipfile.ZIP_DEFLATED, compresslevel=1)
            for index, path in enumerate(paths):
                report("Packing media", index / len(paths))
                archive.write(path, path.relative_to(data_directory))


def extract_archive(archive_path: Path, output_directory: Path) -> None:
    """Extract `archive_path` into `output_directory`, unless it is invalid or too large."""
    try:
        with zipfile.ZipFile(archive_path) as archive:
            if DATABASE_FILENAME not in archive.namelist():
                raise FlashmtError(
                    f"{archive_path} holds no flashmt collection: {DATABASE_FILENAME} is missing."
                )
            extracted_bytes = sum(member.file_size for member in archive.infolist())
            free_bytes = shutil.disk_usage(output_directory).free
            if extracted_bytes > min(MAX_EXTRACTED_ARCHIVE_BYTES, free_bytes):
                raise FlashmtError(
                    f"{archive_path} unpacks to {extracted_bytes / 2**30:.1f} GB, more than "
                    f"{MAX_EXTRACTED_ARCHIVE_BYTES // 2**30} GB or the free space "
                    f"({free_bytes / 2**30:.1f} GB)."
                )
            archive.extractall(output_directory)  # It confines every member to `output_directory`.
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise FlashmtError(f"{archive_path} is damaged or is not a flashmt backup ({error}).") from error


def list_settings_and_media_files(data_directory: Path) -> list[Path]:
    """Return the settings file and the media files, without temporary (dot-prefixed) files."""
    media_paths = sorted(data_directory.glob(f"{MEDIA_DIRECTORY_NAME}/[!.]*"))
    return [path for path in (data_directory / SETTINGS_FILENAME, *media_paths) if path.is_file()]
