"""Everything that needs Arrow, which is an optional dependency: the cache of a folder's jobs, and
the output as Parquet."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from gprof_mpi.fleet.job import Job
from gprof_mpi.fleet.tables import FLAGS
from gprof_mpi.report.table import Table

TYPES = {
    "str": pa.large_string(),
    "bytes": pa.large_binary(),
    "bool": pa.bool_(),
    "int": pa.int64(),
    "float": pa.float64(),
}
GROUP_ROWS = 2000


def _release() -> bytes:
    """Changes with any file of this package, and so with any rule."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(each.read_bytes() for each in sources)).hexdigest().encode()


class Cache:
    """One Parquet file for each folder, which only its user may read."""

    def __init__(self, folder: Path) -> None:
        home = os.environ.get("XDG_CACHE_HOME", "")
        base = Path(home if os.path.isabs(home) else os.path.expanduser("~/.cache"))
        name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        self.path = base / "gprof_mpi" / f"fleet-{os.geteuid()}-{name}.parquet"
        columns = [(field.name, TYPES[str(field.type)]) for field in fields(Job)]
        columns[0] = ("file", TYPES["bytes"])  # a file's name need not be UTF-8
        self._schema = pa.schema(columns, {b"release": _release()})

    def load(self) -> list[Job]:
        """Nothing if the file is missing, damaged, another user's, or from another release."""
        jobs: list[Job] = []
        try:
            with self.path.open("rb") as stream:
                if os.fstat(stream.fileno()).st_uid != os.geteuid():
                    return []
                file = pq.ParquetFile(stream, page_checksum_verification=True)
                if not file.schema_arrow.equals(self._schema, check_metadata=True):
                    return []
                for batch in file.iter_batches(GROUP_ROWS, use_threads=False):
                    names, *others = (column.to_pylist() for column in batch.columns)
                    jobs += map(Job, map(os.fsdecode, names), *others)
        except (OSError, ValueError, pa.ArrowException):
            return []
        return jobs

    def save(self, jobs: Sequence[Job]) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=self.path.parent)
        try:
            with (
                open(descriptor, "wb") as stream,
                pq.ParquetWriter(stream, self._schema, write_page_checksum=True) as writer,
            ):
                for start in range(0, len(jobs), GROUP_ROWS):
                    group = jobs[start : start + GROUP_ROWS]
                    columns = {key: [getattr(j, key) for j in group] for key in self._schema.names}
                    columns["file"] = list(map(os.fsencode, columns["file"]))
                    writer.write_table(pa.table(columns, self._schema))
            os.replace(temporary, self.path)
        finally:
            Path(temporary).unlink(missing_ok=True)


def write_parquet(table: Table, path: Path) -> None:
    """A column's type does not depend on its values, so that the files of many days can be read as
    one."""
    columns = {}
    for column in table.data_columns:
        values = [row.get(column.key) for row in table.rows]
        kind = pa.bool_() if column.key in FLAGS else pa.float64() if column.number else pa.string()
        columns[column.key] = pa.array(values, kind, from_pandas=True)  # NaN becomes null
    with path.open("wb") as stream:
        pq.write_table(pa.table(columns), stream)
