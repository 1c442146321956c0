"""Packing several files of results into the one zip that an import reads as one run."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

MAX_UNPACKED = 100 * 1024**2  # Bytes that one import unpacks.
_LOG_FOLDERS = {"agent", "agent-logs"}
ENDINGS = {".xml", ".trx", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".eval", ".zip"}
NAMED = b"named"  # The zip comment of a file that a person named, and that was not just found in a folder.


class Member(NamedTuple):
    name: str
    content: bytes
    is_named: bool = True  # A file that was only found in a folder is passed over if it holds no results.


def is_one_file(paths: Sequence[Path]) -> bool:
    return len(paths) == 1 and not paths[0].is_dir()


def name_for(names: Sequence[str]) -> str:
    return f"{names[0]} and {len(names) - 1:,} more" if len(names) > 1 else names[0]


def members_at(paths: Sequence[Path]) -> Iterator[Member]:
    """Yield the files, and the folders' likely files, named by their paths below the folder that holds them all."""
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (A link keeps its own name.)
    found = {file: False for folder in paths if folder.is_dir() for file in _files_in(folder)}
    found |= {path: True for path in paths if not path.is_dir()}
    if not found:
        raise ValueError(f"{paths[0]} has no file that ends in {', '.join(sorted(ENDINGS))}.")
    if sum(file.stat().st_size for file in found) > MAX_UNPACKED:
        raise ValueError(f"The files come to over {MAX_UNPACKED // 1024**2} MB. Name only those that hold results.")
    top = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    for file, is_named in found.items():
        yield Member(file.relative_to(top).as_posix(), file.read_bytes(), is_named)


def _files_in(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*"):
        is_hidden = any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
        if file.suffix.lower() in ENDINGS and file.is_file() and not is_hidden and not _is_a_trials_log(file, folder):
            yield file


def _is_a_trials_log(file: Path, folder: Path) -> bool:
    """A benchmark keeps each trial's transcripts beside its result, and they can be far larger than the limit."""
    logs = [each for each in file.parents if each.name in _LOG_FOLDERS and folder in each.parents]
    return any((each.parent / name).exists() for each in logs for name in ("result.json", "results.json"))


def packed(members: Iterable[Member]) -> bytes:
    """Return the zip. It has no times, so that the same files always give the same bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content, is_named in sorted(members):
            entry = zipfile.ZipInfo(name.encode(errors="replace").decode())
            entry.comment = NAMED if is_named else b""
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
