import gc
import os
from pathlib import Path

import pytest
from harness import IS_PARALLEL, SOURCE, Build, Runner


def pytest_collection_finish():
    """Spares the garbage collector from searching the imported modules again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    folder = Path(os.environ.get("GPROF_MPI_TEST_BUILD", SOURCE / "build/openmpi"))
    own = tmp_path_factory.getbasetemp()
    programs = (own.parent if IS_PARALLEL else own) / "programs"
    programs.mkdir(exist_ok=True)
    return Build(folder.resolve(), programs, tmp_path_factory.mktemp("mpi"))


@pytest.fixture
def run(build, tmp_path):
    return Runner(build, tmp_path)
