"""Reads the columns of a profile's HDF5 file. Any fault in the file is raised as a ProfileError."""

from __future__ import annotations

import bisect
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np

from gprof_mpi._util.arrays import Ints
from gprof_mpi.model import integrity
from gprof_mpi.model.hdf5_columns import StoredColumn, StoredTable

FORMAT_VERSION = 1
BLOCK_ROWS = 1 << 18
REQUIRED_TABLES = ("nodes", "ranks", "timings", "collectors", "metadata")

Columns = dict[str, Ints]
ProgressCallback = Callable[[str, int, int], None]
"""Called with a table's name, the number of rows read so far, and the number to be read."""


class ProfileError(Exception):
    """The file cannot give what was asked for. The message is one line that says why."""


@dataclass(frozen=True)
class DerivedColumn:
    """A column that the reader computed, because the file lacks it."""

    values: Ints
    index_of: str = ""
    members: dict[int, str] = field(default_factory=dict)


def is_profile(path: Path) -> bool:
    """Whether a file has a profile's attributes, of any version. A pipe is not opened, and no
    string is read, since the file may be damaged."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            return {"format", "format_version", "complete"} <= set(file.attrs)
    except (OSError, KeyError, RuntimeError, TypeError, ValueError):
        return False


class ProfileFile:
    """A table that the file lacks has no rows, and a column that it lacks is all -1."""

    def __init__(
        self, path: str | os.PathLike[str], on_progress: ProgressCallback = lambda *_: None
    ) -> None:
        self.path, self.on_progress = Path(path), on_progress
        self._tables: dict[str, StoredTable] = {}
        self._derived: dict[tuple[str, str], DerivedColumn] = {}
        self._replaced: dict[int, str] = {}
        self._rows_of_ranks: dict[tuple[str, range], range] = {}
        self._file = self._open()
        with self._reading():
            self._check_format()
            self.is_complete = bool(self._file.attrs["complete"])
        self.ranks = range(self.length("ranks"))
        if not self.ranks:
            raise self.damaged("it has no ranks")

    def close(self) -> None:
        self._file.close()

    def damaged(self, why: object) -> ProfileError:
        return ProfileError(f"{self.path} is damaged: {why}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, RuntimeError, TypeError, ValueError, AttributeError) as error:
            raise self.damaged(error) from error

    def _open(self) -> Any:
        try:
            with self.path.open("rb") as stream:
                integrity.check(stream)
            # Some file systems refuse locks. HDF5 will not open a file both with and without them
            # through one driver, and the caller may have it open through the default one.
            return h5py.File(self.path, "r", driver="stdio", locking=False)
        except integrity.DamageError as error:
            raise self.damaged(error) from error
        except integrity.TruncationError as error:
            raise ProfileError(f"{self.path} is truncated; was it copied whole?") from error
        except OSError as error:
            if error.errno:
                raise ProfileError(f"{self.path}: {os.strerror(error.errno)}") from error
            if not h5py.is_hdf5(self.path):
                raise ProfileError(f"{self.path} is not a profile: it is not HDF5") from error
            raise self.damaged(error) from error

    def _check_format(self) -> None:
        if str(self._file.attrs.get("format")) != "gprof_mpi":
            raise ProfileError(
                f"{self.path} is not a profile: another program wrote this HDF5 file"
            )
        if (version := int(self._file.attrs["format_version"])) > FORMAT_VERSION:
            raise ProfileError(
                f"{self.path} has format version {version}, and this release reads "
                f"version {FORMAT_VERSION}: upgrade the gprof_mpi package"
            )
        for table in REQUIRED_TABLES:
            if not self._file.id.links.exists(table.encode()):
                raise self.damaged(f"it has no /{table}")

    @cached_property
    def strings(self) -> list[str]:
        """/strings, followed by an empty string so that the index -1 is valid."""
        with self._reading():
            return [*(text.decode(errors="backslashreplace") for text in self._raw_strings), ""]

    @cached_property
    def _raw_strings(self) -> list[bytes]:
        dataset = self._file["strings"]
        if (offset := dataset.id.get_offset()) is not None:
            with self.path.open("rb") as stream:
                integrity.check_string_lengths(stream, offset, len(dataset))
        return list(dataset[:].tolist())

    def add_string(self, text: str) -> int:
        """Adds a text for a derived column, and returns its index."""
        self.strings.insert(-1, text)
        return len(self.strings) - 2

    def replace_string(self, index: int, exact_text: str) -> None:
        self._replaced[index] = exact_text
        self.strings[index] = os.fsencode(exact_text).decode(errors="backslashreplace")

    def add_column(self, table: str, column: str, derived: DerivedColumn) -> None:
        self._derived[table, column] = derived

    def exact_text(self, index: int) -> str:
        """An entry of /strings, decoded so that os.fsencode gives its exact bytes back."""
        if index in self._replaced:
            return self._replaced[index]
        with self._reading():
            return os.fsdecode(self._raw_strings[index])

    @cached_property
    def tables(self) -> list[str]:
        with self._reading():
            groups = [name for name, item in self._file.items() if isinstance(item, h5py.Group)]
        return [name for name in groups if name != "VTKHDF"]

    def _table(self, table: str) -> StoredTable:
        if table not in self._tables:
            with self._reading():
                self._tables[table] = StoredTable(self._file.id, table)
        return self._tables[table]

    def _column(self, table: str, column: str) -> StoredColumn | None:
        with self._reading():
            return self._table(table).column(column)

    def has_column(self, table: str, column: str) -> bool:
        return (table, column) in self._derived or self._column(table, column) is not None

    def columns(self, table: str) -> list[str]:
        with self._reading():
            stored = self._table(table).names()
        return [*stored, *(column for of, column in self._derived if of == table)]

    def length(self, table: str) -> int:
        with self._reading():
            return self._table(table).length()

    def index_target(self, table: str, column: str) -> str:
        """The table that this column holds indices of, which may be "strings"; empty for none."""
        if derived := self._derived.get((table, column)):
            return derived.index_of
        with self._reading():
            return stored.index_target if (stored := self._column(table, column)) else ""

    def members(self, table: str, column: str) -> dict[int, str]:
        """The names of an enum's values; empty for another column."""
        if derived := self._derived.get((table, column)):
            return derived.members
        with self._reading():
            return stored.members if (stored := self._column(table, column)) else {}

    def names(self, table: str, column: str, values: Ints) -> list[str]:
        """Decodes values of an enum column."""
        members = self.members(table, column)
        return [members.get(value, "unknown") for value in values.tolist()]

    def _limit(self, table: str, column: str) -> int | None:
        """The exclusive upper bound of a column of indices; None for any other column."""
        if column in ("rank", "peer"):
            return len(self.ranks)
        if column == "bin":
            return self.length("bins")
        target = self.index_target(table, column)
        if target == "strings":
            return len(self.strings) - 1
        return self.length(target) if target else None

    def _read(self, table: str, column: str, rows: range) -> Ints:
        if derived := self._derived.get((table, column)):
            return derived.values[rows.start : rows.stop].copy()
        if not rows or not (stored := self._column(table, column)):
            return np.full(len(rows), -1)
        with self._reading():
            values = stored.read(rows)
            is_required = column == "rank" or (column == "bin" and table != "node_bins")
            limit, least = self._limit(table, column), 0 if is_required else -1
            if limit is not None and not least <= values.min() <= values.max() < limit:
                raise self.damaged(f"/{table}/{column} points outside its table")
        return values

    def _rows(self, table: str, ranks: range | None) -> range:
        """The rows of some ranks, found by bisection: the writer sorts rows by rank."""
        if ranks is None or ranks == self.ranks or not (stored := self._column(table, "rank")):
            return range(self.length(table))
        if (table, ranks) not in self._rows_of_ranks:
            column = h5py.Dataset(stored.id)
            with self._reading():
                ends = [bisect.bisect_left(column, rank) for rank in (ranks.start, ranks.stop)]
            self._rows_of_ranks[table, ranks] = range(*ends)
        return self._rows_of_ranks[table, ranks]

    def read(self, table: str, *columns: str, ranks: range | None = None) -> Columns:
        if columns:
            self._column(table, columns[0])  # so that no other is opened for the table's length
        rows = self._rows(table, ranks)
        return {column: self._read(table, column, rows) for column in columns}

    def blocks(self, table: str, *columns: str, ranks: range | None = None) -> Iterator[Columns]:
        """Reads a table that may not fit in memory, in blocks of whole ranks. Each block also has
        the column `rank`."""
        rows, done = self._rows(table, ranks), 0
        if len(rows) <= BLOCK_ROWS:
            yield from self._blocks(table, columns, rows, map)
            return
        # The next block is decompressed in the background, two columns at a time.
        with ThreadPoolExecutor(2) as column_readers, ThreadPoolExecutor(1) as reader:
            source = self._blocks(table, columns, rows, column_readers.map)
            coming = reader.submit(next, source, None)
            while (block := coming.result()) is not None:
                coming = reader.submit(next, source, None)
                yield block
                done += len(block["rank"])
                self.on_progress(table, done, len(rows))

    def _blocks(
        self, table: str, columns: tuple[str, ...], rows: range, map_: Callable[..., Iterator[Ints]]
    ) -> Iterator[Columns]:
        start = rows.start
        while start < rows.stop:
            rank = self._read(table, "rank", range(start, min(start + BLOCK_ROWS, rows.stop)))
            if rank[0] == rank[-1]:
                rank = self.read(table, "rank", ranks=range(rank[0], rank[0] + 1))["rank"]
            elif start + len(rank) < rows.stop:
                rank = rank[: np.searchsorted(rank, rank[-1])]
            if not len(rank) or (rank[1:] < rank[:-1]).any():
                raise self.damaged(f"/{table} is not in order of rank")
            block = range(start, start + len(rank))
            values = map_(self._read, repeat(table), columns, repeat(block))
            yield {"rank": rank} | dict(zip(columns, values, strict=True))
            start = block.stop
