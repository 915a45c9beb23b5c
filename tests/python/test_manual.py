"""The manual's commands and code, run as they stand."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import SOURCE
from reference_reader import Profile
from samples import MS, REAL_GPU, by_name


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (SOURCE / "doc" / page).read_text(), re.DOTALL)


@pytest.mark.timing
def test_tutorial(build, run, data, tmp_path):
    for name in ("halo.h", "halo_c.c"):
        shutil.copy(SOURCE / "examples" / name, tmp_path)
    tools = [f'{tool}() {{ command {build.mpi_tool(tool)} "$@"; }}' for tool in ("mpicc", "mpirun")]
    folders = [build.bindir, Path(sys.executable).parent, os.environ["PATH"]]
    settings = {
        "PATH": os.pathsep.join(map(str, folders)),
        "PKG_CONFIG_PATH": build.libdir / "pkgconfig",
    }
    script = "\n".join(tools + blocks("start/tutorial.md", "sh"))
    result = run("bash", "-ec", script, preload=False, env=settings)
    assert 'Load imbalance in "refine"' in result.stdout
    before, after = (
        Profile(tmp_path / f"{name}.hdf").timings.where(name="refine")
        for name in ("before", "after")
    )
    # The example spins, so a busy machine stretches most steps. The shortest show the fix.
    assert before.one(rank=0).min_ns < MS
    assert before.one(rank=1).min_ns > 19.9 * MS
    assert [row.min_ns > 9.9 * MS for row in after] == [True, True]
    assert min(row.min_ns for row in after) < 19.9 * MS
    # The example takes 100 steps, and the fix halves the slowest rank's 20 ms in each.
    refine = by_name(data("diff", "before.hdf", "after.hdf")["time"])["refine"]
    assert refine["before"] > 100 * 19.9 * MS
    assert refine["after"] > 100 * 9.9 * MS
    assert by_name(data("report", "before.hdf")["tree"])["refine"]["max_rank"] == 1


def test_python_page(run, tmp_path):
    shutil.copy(REAL_GPU, tmp_path / "app.hdf")
    (code,) = blocks("guides/python.md", "python")
    lines = run(sys.executable, "-c", code, preload=False).stdout.splitlines()
    assert lines[0] == 'Load imbalance in "refine"'
    assert {"relax", "pack", "unpack"} <= {line.split()[0] for line in lines if line}
