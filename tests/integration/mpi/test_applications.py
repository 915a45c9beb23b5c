"""Debian's builds of real applications, preloaded. All are built for the system's Open MPI."""

import re
from pathlib import Path

import pytest
from harness import program_source
from reference_reader import Rows

# The last two keep Open MPI from sending its all-to-all under a user's tag.
MONITORING = {
    "OMPI_MCA_pml": "ob1,monitoring",
    "OMPI_MCA_coll": None,  # the harness leaves out the component that this one needs
    "OMPI_MCA_pml_monitoring_enable": 2,
    "OMPI_MCA_pml_monitoring_enable_output": 3,
    "OMPI_MCA_pml_monitoring_filename": "traffic",
    "OMPI_MCA_coll_tuned_use_dynamic_rules": 1,
    "OMPI_MCA_coll_tuned_alltoall_algorithm": 2,
}
SENDS = {"MPI_Send", "MPI_Ssend", "MPI_Isend", "MPI_Issend", "MPI_Sendrecv"}
RECEIVES = {"MPI_Recv", "MPI_Irecv", "MPI_Sendrecv"}

pytestmark = pytest.mark.mpi


@pytest.fixture(autouse=True)
def _debians_open_mpi(build):
    if Path(build.found["mpicc"]).resolve() != Path("/usr/bin/mpicc.openmpi").resolve():
        pytest.skip("Debian's applications need a build for Debian's Open MPI")


def installed(path, package):
    if not Path(path).exists():
        pytest.skip(f"{package} is not installed")
    return Path(path)


def monitored(run):
    line = re.compile(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", re.MULTILINE)
    return {
        (int(rank), int(peer)): (int(count), int(size))
        for file in run.folder.glob("traffic.*.prof")
        for rank, peer, size, count in line.findall(file.read_text())
    }


def run_monitored(build, run, *command):
    monitor = build.compile("mpi/monitoring.c", "-shared", "-fPIC")
    preload = f"LD_PRELOAD={build.library}:{monitor}"
    return run("env", preload, *command, ranks=4, preload=False, env=MONITORING)


def check_traffic(profile, expected):
    assert {rank for rank, _ in expected} == {0, 1, 2, 3}
    assert {(row.rank, row.peer): (row.count, row.bytes) for row in profile.messages} == expected
    sent = sum(row.bytes for row in profile.timings if row.name in SENDS)
    received = sum(row.bytes_received for row in profile.timings if row.name in RECEIVES)
    assert sent == received == profile.messages.total("bytes")
    assert set(profile.states("mpi")) == {"active"}


def test_lammps(run):
    melt = installed("/usr/share/lammps/examples/melt/in.melt", "lammps-examples")
    command = [installed("/usr/bin/lmp", "lammps"), "-in", melt, "-log", "none"]
    plain = run(*command, ranks=4, preload=False, env=MONITORING)
    result = run(*command, ranks=4)
    thermodynamics = re.compile(r"^Step .*?^Loop time", re.MULTILINE | re.DOTALL)
    assert thermodynamics.search(result.stdout)[0] == thermodynamics.search(plain.stdout)[0]
    check_traffic(result.profile, monitored(run))
    assert result.profile.facts("mpi.cart_dims") == ["1x2x2"]


def hpcc_results(folder):
    """The summary's verdict and residuals. The rest of it is timings."""
    output = folder / "hpccoutf.txt"
    results = re.findall(
        r"^(Success|\w*(?:norm\w+|residual|maxErr|Errors))=(.*)", output.read_text(), re.M
    )
    output.unlink()
    return dict(results)


def test_hpcc(build, run):
    """Its traffic depends on timing, so both counts must come from one run."""
    example = installed("/usr/share/doc/hpcc/examples/_hpccinf.txt", "hpcc")
    smaller = re.sub(r"^1000 +Ns", "200 Ns", example.read_text(), flags=re.MULTILINE)
    (run.folder / "hpccinf.txt").write_text(smaller)
    run("hpcc", ranks=4, preload=False)
    plain = hpcc_results(run.folder)
    result = run_monitored(build, run, "hpcc")
    assert plain["Success"] == "1"
    assert hpcc_results(run.folder) == plain
    check_traffic(result.profile, monitored(run))


def test_mpi4py(run):
    installed("/usr/lib/python3/dist-packages/mpi4py", "python3-mpi4py")
    result = run("/usr/bin/python3", program_source("mpi/ring.py"), ranks=2)
    assert result.stdout == "3.0 {'from': 1}\n"
    profile = result.profile
    assert profile.attributes["complete"] == 1
    for name, size in ("MPI_Sendrecv", 40), ("MPI_Allreduce", 72):
        rows = profile.timings.where(name=name)
        assert [(row.count, row.bytes, row.bytes_received) for row in rows] == [(1, size, size)] * 2
    pickled = profile.timings.one(name="MPI_Send").bytes
    assert profile.timings.one(name="MPI_Mrecv").bytes_received == pickled > 0
    assert not run.left_journals()


@pytest.mark.slow
def test_tpetra_kernels_timers_and_mpi_share_a_tree(build, run):
    for package in "tpetra", "teuchos", "kokkos-kernels":
        installed(f"/usr/share/doc/libtrilinos-{package}-dev", f"libtrilinos-{package}-dev")
    if "trilinos" not in build.found["kokkos_libs"]:
        pytest.skip("the build has another Kokkos than that of Trilinos")
    libraries = ["tpetra", "teuchoscomm", "teuchoscore", "teuchosparameterlist"]
    program = build.compile("mpi/tpetra_cg.cpp", "-O0", *(f"-ltrilinos_{x}" for x in libraries))
    plain = run(program, ranks=2, preload=False)
    result = run(program, ranks=2, env={"TPETRA_USE_KOKKOS_PROFILING": 1})
    assert result.stdout == plain.stdout
    names = {node.name for node in run(program, ranks=2).profile.nodes}
    assert "multiply" in names
    assert "Tpetra::CrsMatrix::apply" not in names
    assert float(result.stdout.split()[-1]) < 1e-6
    for rank in range(2):
        rows = result.profile.timings.where(rank=rank)
        assert rows.one(node=("solve", "multiply")).count == 10
        inside = Rows(row for row in rows if row.node[:2] == ("solve", "multiply"))
        assert inside.total("count", name="Tpetra::CrsMatrix::apply") == 10
        assert inside.total("count", kind="kokkos_for") >= 10
        # Each product trades one value with the other rank.
        assert inside.total("bytes", kind="mpi") == inside.total("bytes_received") == 10 * 8
        solve = Rows(row for row in rows if row.node[0] == "solve")
        assert solve.total("count", name="MPI_Allreduce") == 1 + 2 * 10
