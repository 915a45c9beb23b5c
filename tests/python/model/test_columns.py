"""Long reads of compressed columns give what HDF5 gives."""

import h5py
import numpy as np
import pytest
from gprof_mpi.model import hdf5_columns
from gprof_mpi.model.hdf5_reader import ProfileError, ProfileFile
from synthetic.builder import CHUNK_ROWS, ProfileBuilder

VALUES = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, 1000) >> np.arange(1000) // 16
WRITERS = {"shuffle": True, "compression": 1}


@pytest.mark.parametrize(
    "layout",
    [WRITERS, {"compression": 1}, WRITERS | {"fletcher32": True}, WRITERS | {"dtype": ">i8"}],
)
def test_any_rows_in_any_layout(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(hdf5_columns, "MIN_INFLATED_ROWS", 0)
    with h5py.File(tmp_path / "columns.hdf", "w") as file:
        repeating = np.arange(1000) // 200 - 1  # some chunks equal the one before
        columns = {"signed": VALUES, "sparse": VALUES & 0xFF00FF, "repeating": repeating}
        for name, values in columns.items():
            column = file.create_dataset(name, data=values, chunks=(64,), **layout)
            if layout is WRITERS:  # HDF5 may store a chunk without its filters
                column.id.write_direct_chunk((64,), values[64:128].tobytes(), filter_mask=0b11)
            file.flush()
            stored = hdf5_columns.StoredColumn(column.id, len(values))
            for rows in (range(1000), range(191, 1000), range(128, 256), range(5, 9)):
                assert stored.read(rows).tolist() == values[rows].tolist()


def test_a_damaged_chunk_is_an_error(tmp_path):
    out, path = ProfileBuilder(), tmp_path / "run.hdf"
    for table in ("nodes", "ranks", "collectors", "metadata"):
        out.add(table, count=1)
    out.add("timings", count=np.arange(2 * CHUNK_ROWS))
    out.write_in_parts(path, [None])
    with h5py.File(path, "r+") as file:
        column = file["timings/count"].id
        column.write_direct_chunk((0,), column.read_direct_chunk((0,))[1][:-1] + b"?")
    with pytest.raises(ProfileError, match="damaged: a column cannot be decompressed"):
        ProfileFile(path).read("timings", "count")
