"""Reads /digest, the writer's copy of the few columns that describe a job. Its layout is in
doc/reference/file-format.md."""

from __future__ import annotations

import os
from pathlib import Path

import h5py  # type: ignore[import-untyped]
import numpy as np

from gprof_mpi._util.arrays import Ints
from gprof_mpi.model import integrity
from gprof_mpi.model.hdf5_columns import StoredTable
from gprof_mpi.model.hdf5_reader import FORMAT_VERSION, Columns

MAX_CHECKED_BYTES = 4 << 20
"""Of a larger file only the digest is checked for damage, by HDF5's checksums."""
WORD_BYTES = 8


class Digest:
    """Answers as ProfileFile does, for the columns that it has."""

    def __init__(self, words: Ints) -> None:
        content = words.tobytes()
        header = content[: content.index(0)]
        first, *lines = header.decode().splitlines()
        self.version, self.is_complete = int(first.split()[0]), first.split()[1] == "1"
        self._columns: dict[str, dict[str, Ints]] = {}
        self._members: dict[str, list[str]] = {}
        at = len(header) // WORD_BYTES + 1
        for path, length, *members in map(str.split, lines):
            table, column = path.split("/")
            self._columns.setdefault(table, {})[column] = words[at : (at := at + int(length))]
            self._members[path] = members
        self.strings = content[at * WORD_BYTES :].decode(errors="backslashreplace").split("\0")

    def read(self, table: str, *columns: str) -> Columns:
        stored = self._columns.get(table, {})
        length = len(next(iter(stored.values()), ()))
        return {key: stored[key] if key in stored else np.full(length, -1) for key in columns}

    def members(self, table: str, column: str) -> dict[int, str]:
        return dict(enumerate(self._members.get(f"{table}/{column}", ())))


def _words(path: Path) -> Ints | None:
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_fapl_stdio()  # and no locks, as in ProfileFile
    access.set_file_locking(False, True)
    file = h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_RDONLY, access)
    column = StoredTable(file, "digest").column("word")
    return column.read(range(column.length)) if column else None


def read_digest(path: Path) -> Digest | None:
    """None if the file has none, has been changed since it was written, or has any fault.
    ProfileFile then reads it, or says what is wrong."""
    try:
        with path.open("rb") as stream:
            if not integrity.ends_with_checksum(stream):
                return None
            if stream.seek(0, os.SEEK_END) <= MAX_CHECKED_BYTES:
                integrity.check(stream)
        digest = None if (words := _words(path)) is None else Digest(words)
    except (OSError, KeyError, RuntimeError, ValueError, IndexError):
        return None
    return digest if digest and digest.version <= FORMAT_VERSION else None
