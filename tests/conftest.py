import gc
import os
from pathlib import Path

import pytest
from harness import IS_PARALLEL, SOURCE, Build, Runner

MOST_TESTS_TO_RERUN = 3


def pytest_terminal_summary(terminalreporter):
    """Lists the failures for tests/run to repeat, if a busy machine can explain them all."""
    failed, path = (
        terminalreporter.stats.get("failed", []),
        os.environ.get("GPROF_MPI_TEST_RERUN_LIST"),
    )
    are_all_timed = all("timing" in report.keywords for report in failed)
    is_few = len(failed) <= MOST_TESTS_TO_RERUN and "error" not in terminalreporter.stats
    if path and are_all_timed and is_few:
        folder = terminalreporter.config.rootpath
        Path(path).write_text("".join(f"{folder}/{report.nodeid}\n" for report in failed))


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
