"""Media sync. File names are synced as rows of `medium`, and contents as objects named by their digest."""

import re
from collections.abc import Collection
from typing import NamedTuple

from flashmt.files import flush_directory, write_atomically
from flashmt.formats.media import rename_media_references
from flashmt.progress import ProgressCallback
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.media import (
    LocalMediaFile,
    append_digest_to_name,
    back_up_media,
    derive_media_id,
    get_media_directory,
    is_safe_media_row,
    mark_media_for_download,
    upsert_media_rows,
)
from flashmt.store.media_fingerprint import MediaContent, is_truncated_copy
from flashmt.sync.changeset import compute_content_digest
from flashmt.sync.object_store import MEDIA_NAMESPACE, ObjectStore
from flashmt.sync.results import MergeResult
from flashmt.sync.row_versions import refresh_derived_note_columns


class _FileRename(NamedTuple):
    old_name: str
    new_name: str
    has_local_file: bool


def upload_media(
    db: Database, store: ObjectStore, report: ProgressCallback, names: Collection[str] | None = None
) -> int:
    """Upload the files of `names` (default: all) whose contents `store` lacks, and return their count."""
    rows = db.fetch_rows("SELECT digest, name FROM medium WHERE held = digest")
    name_by_digest = {digest: name for digest, name in rows if names is None or name in names}
    if not name_by_digest:
        return 0
    missing_digests = sorted(name_by_digest.keys() - store.list_names(MEDIA_NAMESPACE))
    changed_names = []
    for index, digest in enumerate(missing_digests):
        report("Sending media", index / len(missing_digests))
        data = (get_media_directory(db) / name_by_digest[digest]).read_bytes()
        if compute_content_digest(data) == digest:
            store.put_object(MEDIA_NAMESPACE, digest, data)
        else:
            changed_names.append(name_by_digest[digest])
    mark_media_for_download(db, changed_names)  # The next scan reads and classifies them.
    return len(missing_digests) - len(changed_names)


def reject_truncated_media(db: Database, store: ObjectStore) -> list[str]:
    """Where a received file or its local version is a truncated copy of the other, keep the complete one.

    Such a copy has a digest of its own if it was truncated before its first scan, or on a device that runs an
    older flashmt. Call this before the push. Return notices.
    """
    directory = get_media_directory(db)
    notices = []
    rows = db.fetch_rows("SELECT id, name, digest, held FROM medium WHERE held != digest AND NOT deleted")
    remote_digests = store.list_names(MEDIA_NAMESPACE) if rows else set()
    for row_id, name, digest, local_digest in rows:
        data = store.get_object(MEDIA_NAMESPACE, digest) if digest in remote_digests else None
        if data is None or compute_content_digest(data) != digest:
            continue
        local_data = (directory / name).read_bytes()
        renamed_path = directory / append_digest_to_name(name, local_digest)
        if is_truncated_copy(data, local_data):
            with db.transaction():
                statement = "UPDATE medium SET digest = held, change_id = ? WHERE id = ?"
                db.execute(statement, db.ensure_change_id(), row_id)
            notices.append(f"A truncated copy of the media file “{name}” arrived. The intact one is kept.")
        elif renamed_path.exists() and is_truncated_copy(renamed_path.read_bytes(), data):
            write_atomically(
                renamed_path, data
            )  # `rename_conflicting_media_file` gave it to the local notes.
            upsert_media_rows(db, [LocalMediaFile.from_path(renamed_path)])
    return notices


def download_media(db: Database, store: ObjectStore, report: ProgressCallback) -> int:
    """Download the missing, damaged or outdated files that `store` has, and return their count.

    A file is backed up before it is overwritten, and a truncated copy never overwrites an intact file.
    """
    rows = db.fetch_rows("SELECT id, name, digest, held FROM medium WHERE held IS NOT digest AND NOT deleted")
    if not rows:
        return 0
    remote_digests = store.list_names(MEDIA_NAMESPACE)
    downloads = [
        (name, digest, local_digest)
        for row_id, name, digest, local_digest in rows
        if digest in remote_digests and is_safe_media_row(row_id, name)
    ]
    directory = get_media_directory(db)
    row_updates = []
    for index, (name, digest, local_digest) in enumerate(downloads):
        report("Fetching media", index / len(downloads))
        data = store.get_object(MEDIA_NAMESPACE, digest)
        if data is None:
            continue
        content = MediaContent.from_bytes(data)
        if content.digest != digest:
            store.discard_object(MEDIA_NAMESPACE, digest)
            continue
        path = directory / name
        if path.exists():
            local_data = path.read_bytes()
            if local_digest and is_truncated_copy(data, local_data):
                continue
            back_up_media(db, name, local_data)
        write_atomically(path, data, batched=True)
        stamp = LocalMediaFile.from_content(name, content, path.stat()).stamp
        row_updates.append((digest, stamp, derive_media_id(name)))
    if row_updates:  # If the download is interrupted before this, the next scan records the files.
        flush_directory(directory)
        db.execute_many("UPDATE medium SET held = ?, stamp = ? WHERE id = ?", row_updates)
    return len(row_updates)


def rename_conflicting_media_file(db: Database, name: str) -> MergeResult:
    """Copy the local file `name` to a new name and update its notes, because a remote file takes `name`.

    The caller must refresh the derived columns of the result's `stale_note_ids`.
    """
    rows = db.fetch_rows("SELECT digest, held, stamp FROM medium WHERE id = ?", derive_media_id(name))
    [(digest, local_digest, stamp)] = rows
    if local_digest != digest:
        return MergeResult()
    directory = get_media_directory(db)
    new_name = append_digest_to_name(name, digest)
    write_atomically(directory / new_name, (directory / name).read_bytes())
    # The stamp has the original's modification time, so the next scan verifies the copy.
    upsert_media_rows(db, [LocalMediaFile(new_name, digest, stamp)])
    return _rename_media_in_notes(db, {name: new_name})


def resolve_media_name_collisions(db: Database) -> MergeResult:
    """Rename all but the first of the files whose names differ only in case, and update their notes.

    On macOS and Windows such names denote one file. Call this after `scan_media_directory` and before
    `download_media`.
    """
    directory = get_media_directory(db)
    with db.transaction():
        renames = _find_case_collisions(db)
        if not renames:
            return MergeResult()
        for old_name, new_name, has_local_file in renames:
            old_id = derive_media_id(old_name)
            change_id = db.ensure_change_id()
            db.execute(
                """INSERT INTO medium (id, name, digest, held, stamp, change_id, deleted)
                SELECT ?, ?, digest, held, stamp, ?, FALSE FROM medium WHERE id = ?
                ON CONFLICT DO UPDATE SET held = excluded.held, stamp = excluded.stamp
                WHERE excluded.held NOT NULL""",
                derive_media_id(new_name),
                new_name,
                change_id,
                old_id,
            )
            db.execute(
                "UPDATE medium SET held = NULL, deleted = TRUE, change_id = ? WHERE id = ?", change_id, old_id
            )
            if has_local_file:
                (directory / old_name).replace(directory / new_name)
        flush_directory(directory)
        result = _rename_media_in_notes(db, {rename.old_name: rename.new_name for rename in renames})
        refresh_derived_note_columns(db, result.stale_note_ids)
    return result


def _find_case_collisions(db: Database) -> list[_FileRename]:
    """Return the renames, which are the same on every device.

    A deleted row with a local file was renamed by another device, and this device repeats that rename.
    """
    first_name_by_key: dict[str, str] = {}
    renames = []
    rows = db.fetch_rows("SELECT id, name, digest, held, deleted FROM medium ORDER BY name")
    for row_id, name, digest, local_digest, is_deleted in rows:
        if is_deleted:
            needs_rename = bool(local_digest)
        else:
            needs_rename = first_name_by_key.setdefault(name.casefold(), name) != name
        if needs_rename and is_safe_media_row(row_id, name):
            new_name = append_digest_to_name(name, compute_content_digest(f"{name} {digest}".encode()))
            renames.append(_FileRename(name, new_name, bool(local_digest)))
    return renames


def _rename_media_in_notes(db: Database, new_name_by_old_name: dict[str, str]) -> MergeResult:
    # A field may escape a name, so notes are preselected by the part after the last escapable character.
    literal_suffixes = [re.split(r"[^A-Za-z0-9._-]", name)[-1] for name in new_name_by_old_name]
    rows = db.fetch_rows(
        f"""WITH suffix AS MATERIALIZED {ID_LIST}
        SELECT id, fields FROM note WHERE EXISTS (SELECT 1 FROM suffix WHERE instr(fields, value))""",
        encode_json_array(literal_suffixes),
    )
    updated_note_ids = set()
    for note_id, fields in rows:
        new_fields = rename_media_references(fields, new_name_by_old_name)
        if new_fields != fields:
            statement = "UPDATE note SET fields = ?, change_id = ? WHERE id = ?"
            db.execute(statement, new_fields, db.ensure_change_id(), note_id)
            updated_note_ids.add(note_id)
    return MergeResult(stale_note_ids=updated_note_ids, new_name_by_old_name=new_name_by_old_name)
