"""The POP metrics."""

import pytest
from samples import MS, REAL_GPU, editing


def test_efficiency(data, tmp_path):
    with editing(REAL_GPU, tmp_path / "edited.hdf") as file:
        is_init = file["strings"][:][file["nodes/name"][:]][file["timings/node"][:]] == b"MPI_Init"
        file["timings/total_ns"][is_init] = 1000 * MS
        file["ranks/wall_ns"][:] = 11000 * MS
        file["ranks/mpi_ns"][:] = [ms * MS for ms in (3000, 7000, 7000, 3000)]
        file["ranks/gpu_ns"][:] = [ms * MS for ms in (1000, 1000, 2000, 4000)]
    assert data("report", tmp_path / "edited.hdf")["efficiency"] == pytest.approx(
        {
            "load_balance": 6 / 8,
            "communication": 8 / 10,
            "parallel": 6 / 10,
            "gpu_load_balance": 2 / 4,
            "gpu_parallel": 2 / 10,
            # The profile does not say which part of MPI's time is transfer.
            "serialisation": None,
            "transfer": None,
        }
    )
