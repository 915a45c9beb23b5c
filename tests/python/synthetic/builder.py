"""Writes a profile from rows that a test gives. It has only the columns that are given."""

from collections import defaultdict

import h5py
import numpy as np

MS = 10**6
CHUNK_ROWS = 32768
REAL_TIME = "sample_summary", "time_ns"
ENUMS = {
    "kind": ["region", "kokkos_for", "gpu_kernel", "gpu_copy", "mpi", "cuda_api", "later_kind"],
    "role": ["work", "communication", "device_wait", "poll", "startup", "tool", "io", "later_role"],
    "state": ["active", "disabled"],
    "method": ["estimate"],
    "direction": ["htod", "dtoh"],
    "cause": ["coherence"],
    "attribution": ["certain"],
    "activity": ["computing", "communication", "io", "thread_wait", "idle"],
    "functions/kind": ["native", "c_library", "runtime_library", "python", "label"],
    "blame/loss": ["waiting"],
    "blame/cause": ["work"],
    "rank_waits/role": None,
}
"""By column, or by table and column. The later_ members stand for what a later release may add."""
INDEX_OF = dict.fromkeys(("parent", "node", "origin", "from_origin", "to_origin"), "/nodes")
INDEX_OF |= {"site": "/sites", "frame": "/frames"}
INDEX_OF |= {"frames/parent": "/frames", "frames/function": "/functions"}
INDEX_OF |= dict.fromkeys(("function_summary/function", "blame/function"), "/functions")
INDEX_OF |= dict.fromkeys(
    (
        "name", "symbol", "host", "gpu", "cpus", "provides", "reason", "key", "value", "metric",
        "function", "file", "text", "space", "from_space", "to_space", "label", "from_label",
        "to_label", "module", "path",
    ),
    "/strings",
)  # fmt: skip


def _of_column(facts, table, column):
    return facts.get(f"{table}/{column}", facts.get(column))


class ProfileBuilder:
    def __init__(self):
        self._strings, self._nodes, self._rows = {}, {}, defaultdict(list)

    def _encode(self, table, column, values):
        if members := _of_column(ENUMS, table, column):
            return np.vectorize(members.index, [np.int64])(values)
        if _of_column(INDEX_OF, table, column) == "/strings":
            return np.vectorize(self._intern, [np.int64])(np.asarray(values, object))
        return np.asarray(values).astype(
            float if column == "sum" or (table, column) == REAL_TIME else np.int64
        )

    def _intern(self, text):
        return -1 if text is None else self._strings.setdefault(text, len(self._strings))

    def add(self, table, **columns):
        """Adds rows. The columns are broadcast against each other, with any rank on the first axis.
        Texts and enums are given as strings."""
        arrays = np.broadcast_arrays(*(self._encode(table, *column) for column in columns.items()))
        self._rows[table].append(dict(zip(columns, map(np.ravel, arrays), strict=True)))

    def node(self, kind, name, parent=-1, **columns):
        """The index of the node, which is added if it is new."""
        key = kind, name, parent, columns.get("site")
        if key not in self._nodes:
            self._nodes[key] = len(self._nodes)
            self.add("nodes", parent=parent, kind=kind, name=name, **columns)
        return self._nodes[key]

    def _columns(self):
        """Each table's columns in order of rank, with -1 where some rows were given without one."""
        for table, parts in self._rows.items():
            sizes = [len(next(iter(part.values()))) for part in parts]
            order = slice(None)
            for name in sorted({name for part in parts for name in part}, key="rank".__ne__):
                filled = [p.get(name, np.full(n, -1)) for p, n in zip(parts, sizes, strict=True)]
                values = np.concatenate(filled)
                if name == "rank":
                    order = np.argsort(values, kind="stable")
                yield table, name, values[order]

    @staticmethod
    def _create(file, table, name, values, **layout):
        members = {
            member: value for value, member in enumerate(_of_column(ENUMS, table, name) or ())
        }
        dtype = h5py.enum_dtype(members, np.int64) if members else values.dtype
        column = file.create_dataset(f"{table}/{name}", data=values, dtype=dtype, **layout)
        if target := _of_column(INDEX_OF, table, name):
            column.attrs["index_of"] = target

    def _finish(self, file):
        file.attrs.update(format="gprof_mpi", format_version=1, complete=1)
        texts = [text.encode(errors="surrogateescape") for text in self._strings]
        file.create_dataset("strings", data=texts, dtype=h5py.string_dtype())

    def write(self, path):
        with h5py.File(path, "w") as file:
            for table, name, values in self._columns():
                self._create(file, table, name, values)
            self._finish(file)
        return path

    def write_in_parts(self, path, parts):
        """For a profile that does not fit in memory. Each step of the iterator `parts` adds rows of
        higher ranks, which are then written out, compressed as the real writer does."""
        layout = {"maxshape": (None,), "chunks": (CHUNK_ROWS,), "shuffle": True, "compression": 1}
        with h5py.File(path, "w") as file:
            for _ in parts:
                for table, name, values in self._columns():
                    if column := file.get(f"{table}/{name}"):
                        column.resize((len(column) + len(values),))
                        column[-len(values) :] = values
                    else:
                        self._create(file, table, name, values, **layout)
                self._rows.clear()
            self._finish(file)
        return path
