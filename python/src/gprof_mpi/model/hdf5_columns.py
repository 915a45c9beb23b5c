"""A table's datasets, each opened on first use. This goes through h5py's low-level interface, since
the objects of the usual one cost more to make than a small column does to read."""

from __future__ import annotations

import zlib
from functools import cached_property
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np

from gprof_mpi._util.arrays import Ints

TEXT = h5py.string_dtype()
TEXT_IN_MEMORY = h5py.h5t.py_create(TEXT)
NUMBERS = {
    h5py.h5t.INTEGER: (np.int64, h5py.h5t.NATIVE_INT64),
    h5py.h5t.ENUM: (np.int64, h5py.h5t.NATIVE_INT64),
    h5py.h5t.FLOAT: (np.float64, h5py.h5t.NATIVE_DOUBLE),
}
VALUE = np.dtype("<i8")
WRITERS_FILTERS = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
MIN_INFLATED_ROWS = 1 << 15


def _inflate(deflated: bytes, zeros: Ints) -> None:
    """Decodes a chunk into `zeros`. HDF5's shuffle filter takes longer than inflating does, and
    most of a column's byte planes are all 0, which this skips."""
    try:
        shuffled = zlib.decompress(deflated, bufsize=zeros.nbytes)
    except zlib.error as error:
        raise ValueError(f"a column cannot be decompressed ({error})") from error
    planes = np.frombuffer(shuffled, np.uint8).reshape(VALUE.itemsize, len(zeros))
    value_bytes = zeros.view(np.uint8).reshape(-1, VALUE.itemsize)
    for plane in np.flatnonzero(planes.max(axis=1)):
        value_bytes[:, plane] = planes[plane]


class StoredColumn:
    def __init__(self, dataset: Any, length: int) -> None:
        self.id, self.length, self._type = dataset, length, dataset.get_type()

    @cached_property
    def index_target(self) -> str:
        if not h5py.h5a.exists(self.id, b"index_of"):
            return ""
        attribute, value = h5py.h5a.open(self.id, b"index_of"), np.empty((), TEXT)
        if attribute.get_space().get_simple_extent_npoints() != 1:
            raise ValueError("index_of is not one name")
        attribute.read(value, TEXT_IN_MEMORY)
        return str(value.item().decode(errors="replace")).lstrip("/")

    @cached_property
    def members(self) -> dict[int, str]:
        if self._type.get_class() != h5py.h5t.ENUM:
            return {}
        value, name = self._type.get_member_value, self._type.get_member_name
        return {value(at): name(at).decode() for at in range(self._type.get_nmembers())}

    @cached_property
    def _chunk_rows(self) -> int:
        """0 unless the column is compressed as the writer does it."""
        layout = self.id.get_create_plist()
        filters = [layout.get_filter(at)[0] for at in range(layout.get_nfilters())]
        return layout.get_chunk()[0] if filters == WRITERS_FILTERS and self.id.dtype == VALUE else 0

    def read(self, rows: range) -> Ints:
        if len(rows) <= MIN_INFLATED_ROWS or not 0 < (size := self._chunk_rows) <= len(rows):
            return self._read_through_hdf5(rows)
        starts = range(rows.start // size * size, rows.stop, size)
        chunks = np.zeros((len(starts), size), VALUE)
        previous = b""
        for number, start in enumerate(starts):
            skipped_filters, deflated = self.id.read_direct_chunk((start,))
            if skipped_filters:
                return self._read_through_hdf5(rows)
            if number and deflated == previous:  # many columns are all 0, or all unknown
                chunks[number] = chunks[number - 1]
            else:
                _inflate(deflated, chunks[number])
            previous = deflated
        return chunks.ravel()[rows.start - starts[0] : rows.stop - starts[0]]

    def _read_through_hdf5(self, rows: range) -> Ints:
        if not (number := NUMBERS.get(self._type.get_class())):
            raise ValueError("a column does not hold numbers")
        values: Ints = np.empty(len(rows), number[0])
        in_memory = in_file = h5py.h5s.ALL
        if len(rows) != self.length:
            in_memory, in_file = h5py.h5s.create_simple((len(rows),)), self.id.get_space()
            in_file.select_hyperslab((rows.start,), (len(rows),))
        self.id.read(in_memory, in_file, values, number[1])
        return values


class StoredTable:
    """Has no columns if the file lacks it. Raises ValueError, or h5py's errors, on damage."""

    def __init__(self, file: Any, name: str) -> None:
        found = h5py.h5o.open(file, name.encode()) if file.links.exists(name.encode()) else None
        self._group = found if isinstance(found, h5py.h5g.GroupID) else None
        self._name = name
        self._columns: dict[str, StoredColumn | None] = {}
        self._length: int | None = None

    def _open(self, name: bytes) -> StoredColumn | None:
        if self._group is None or not self._group.links.exists(name):
            return None
        item = h5py.h5o.open(self._group, name)
        if not isinstance(item, h5py.h5d.DatasetID) or len(shape := item.shape or []) != 1:
            return None
        if self._length not in (None, shape[0]):
            raise ValueError(f"the columns of /{self._name} differ in length")
        self._length = shape[0]
        return StoredColumn(item, shape[0])

    def column(self, name: str) -> StoredColumn | None:
        if name not in self._columns:
            self._columns[name] = self._open(name.encode())
        return self._columns[name]

    def _links(self) -> list[str]:
        return [] if self._group is None else [name.decode() for name in self._group]

    def names(self) -> list[str]:
        return [name for name in self._links() if self.column(name)]

    def length(self) -> int:
        if self._length is None and not self.column("rank"):
            any(map(self.column, self._links()))
        return self._length or 0
