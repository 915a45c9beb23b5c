"""The exports of a scaling study, read by the real Extra-P and Thicket where they are installed."""

import json

import gprof_mpi
import pytest
from synthetic.scaled_run import ScaledRun

SIZES, NAME = (4, 8, 16, 32, 64), "mesh::operator->"
SKIP = "{} is not installed"


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Weak scaling, with a gather of 10 ms for each rank. Only the larger runs rebalance."""
    folder, paths = tmp_path_factory.mktemp("weak"), []
    for ranks in SIZES:
        for repeat, ms in enumerate((1999, 2001)):
            run = ScaledRun(ranks)
            run.region(NAME, ms)
            if ranks > 16:
                run.region("rebalance", 100)
            run.collective("MPI_Gather", 10 * ranks)
            paths.append(run.write(folder / f"{ranks}.{repeat}.hdf"))
    return paths


def test_lines_for_extrap(paths, command, tmp_path):
    command("scaling", *paths, "-o", "runs.jsonl")
    values = {}
    for line in map(json.loads, (tmp_path / "runs.jsonl").read_text().splitlines()):
        values.setdefault(line["callpath"], []).append(line["value"])
    assert values["run->region->mesh::operator- >"] == [1.999, 2.001] * 5
    assert values["run->region->rebalance"] == [0] * 6 + [0.1] * 4
    assert values["run"][:2] == [2.039, 2.041]


def test_extrap_finds_the_growth(paths, tmp_path):
    pytest.importorskip("extrap", reason=SKIP.format("Extra-P"))
    from extrap.fileio.file_reader.json_file_reader import JsonFileReader
    from extrap.modelers.model_generator import ModelGenerator

    gprof_mpi.scaling(paths).to_extrap(tmp_path / "runs.jsonl")
    experiment = JsonFileReader().read_experiment(str(tmp_path / "runs.jsonl"))
    (generator := ModelGenerator(experiment)).model_all()
    models = {path.name: each.hypothesis.function for (path, _), each in generator.models.items()}
    assert models["run->mpi->MPI_Gather"].evaluate(1000) == pytest.approx(10)
    assert models["run->region->mesh::operator- >"].evaluate(1000) == pytest.approx(2)


def test_thicket_has_each_run(paths):
    pytest.importorskip("thicket", reason=SKIP.format("Thicket"))
    ensemble = gprof_mpi.scaling(paths).to_thicket()
    assert sorted(ensemble.metadata["ranks"]) == sorted(SIZES * 2)
    ensemble.metadata_columns_to_perfdata(["size"])
    frame = ensemble.dataframe
    gather = frame[frame["name"] == "MPI_Gather"]
    assert gather["time"].tolist() == pytest.approx((gather["size"] / 100).tolist())
    assert (len(gather), (frame["name"] == "rebalance").sum() >= 4) == (10, True)
    assert len(ensemble.filter_metadata(lambda run: run["size"] == 64).profile) == 2
