"""Reads a profile with plain h5py, as doc/reference/file-format.md describes it."""

from types import SimpleNamespace

import h5py
import numpy as np
from h5py import h5a, h5d, h5s, h5t

TEXT = h5py.string_dtype()
TEXT_TYPE = h5t.py_create(TEXT)


class Rows(list):
    def where(self, **wanted):
        return Rows(row for row in self if all(getattr(row, k) == v for k, v in wanted.items()))

    def one(self, **wanted):
        (row,) = self.where(**wanted)
        return row

    def total(self, column, **wanted):
        return sum(getattr(row, column) for row in self.where(**wanted))

    def totals(self, column, *keys):
        """The sum of a column for each value of the key, or tuple of values of several."""
        sums = {}
        for row in self:
            key = tuple(getattr(row, key) for key in keys)
            key = key if len(keys) > 1 else key[0]
            sums[key] = sums.get(key, 0) + getattr(row, column)
        return sums


def read_column(table, name):
    """The values, the enum's members or None, and the path that the values index or None.

    The suite reads a million columns, and h5py's low-level calls take a fraction of the time.
    """
    column = h5d.open(table, name)
    stored = column.get_type()
    values = np.empty(column.shape, np.float64 if stored.get_class() == h5t.FLOAT else np.int64)
    is_enum = stored.get_class() == h5t.ENUM
    assert stored.get_size() == values.itemsize
    column.read(h5s.ALL, h5s.ALL, values, stored)
    members = index_of = None
    if is_enum:
        members = {
            stored.get_member_value(at): stored.get_member_name(at).decode()
            for at in range(stored.get_nmembers())
        }
    elif h5a.exists(column, b"index_of"):
        target = np.empty((), TEXT)
        h5a.open(column, b"index_of").read(target, TEXT_TYPE)
        index_of = target[()].decode()
    return values.tolist(), members, index_of


class Profile:
    """Each table is an attribute. Texts and enums are decoded, and a node becomes its path, a tuple
    of names. A row that has a node also gets that node's `name`, `kind` and `site`."""

    def __init__(self, path):
        self.path = path
        with h5py.File(path, "r") as file:
            self.attributes = dict(file.attrs)
            self.strings = [text.decode(errors="surrogateescape") for text in file["strings"][:]]
            self.sites, _ = self._read(file["sites"])
            self.nodes, _ = self._read(file["nodes"])
            for node in self.nodes:
                node.site = self.sites[node.site] if node.site >= 0 else None
                node.path = (*self._path(node.parent), node.name)
            for name, group in file.items():
                if isinstance(group, h5py.Group) and name not in ("sites", "nodes", "VTKHDF"):
                    setattr(self, name, self._link(*self._read(group)))
        self._add_stacks()

    def _add_stacks(self):
        """A row that has a frame also gets its `stack`: the functions' names, outermost first."""
        for frame in getattr(self, "frames", []):
            above = self.frames[frame.parent].stack if frame.parent >= 0 else ()
            frame.stack = (*above, self.functions[frame.function].name)
        for row in [*getattr(self, "samples", []), *getattr(self, "last_stacks", [])]:
            row.stack = self.frames[row.frame].stack

    def _path(self, node):
        return self.nodes[node].path if node >= 0 else ()

    def _read(self, group):
        """The table's rows, and the names of its columns that index /nodes."""
        columns, links, names = {}, [], list(group.id)
        if h5d.open(group.id, names[0]).shape == (0,):
            return Rows(), links  # as most tables of a small run are
        for name in names:
            values, members, index_of = read_column(group.id, name)
            if members:
                values = [members[value] for value in values]
            elif index_of == "/strings":
                values = [self.strings[value] if value >= 0 else None for value in values]
            elif index_of == "/nodes":
                links.append(name.decode())
            columns[name.decode()] = values
        rows = zip(*columns.values(), strict=True)
        return Rows(SimpleNamespace(**dict(zip(columns, row, strict=True))) for row in rows), links

    def _link(self, rows, links):
        for row in rows:
            if "node" in links:
                node = self.nodes[row.node] if row.node >= 0 else None
                for field in ("name", "kind", "site"):
                    setattr(row, field, getattr(node, field, None))
            for name in links:
                setattr(row, name, self._path(getattr(row, name)))
        return rows

    def states(self, collector):
        return [row.state for row in self.collectors.where(name=collector)]

    def facts(self, key):
        return [row.value for row in self.metadata.where(key=key)]
