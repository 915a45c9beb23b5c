"""Adds the collector of CONTRIBUTING.md to a copy of the source, by that page's steps."""

import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest
from fault_injection import Tree
from harness import SOURCE

PROGRAM = "import os; file = open('data', 'w'); os.fdatasync(file); os.fdatasync(file)"


def follow_the_steps(source):
    page = (source / "CONTRIBUTING.md").read_text()
    steps = re.findall(r"(?s)\n\d\. [^`]*`([\w/.]+)`.*?```\w+\n(.*?) *```", page)
    (code_file, code), (registry, entry), (makefile, line) = (
        (source / name, textwrap.dedent(text)) for name, text in steps
    )
    assert entry.count("\n") == line.count("\n") == 1
    code_file.parent.mkdir()
    code_file.write_text(code)
    end = "    /* the end of the list */"
    registry.write_text(registry.read_text().replace(end, f"    {entry}{end}"))
    makefile.write_text(makefile.read_text() + line)


def reuse_objects(build, folder):
    """Spares compiling what the steps have not touched."""
    patterns = ("*.lo", "*.o", ".dirstamp", "mpi.i", "*_wrappers.c")
    # Only these folders, since make distcheck may be at work in another.
    parts = [build.folder / name for name in ("src", "mpi", "collectors", "writers", "examples")]
    files = [file for part in parts for pattern in patterns for file in part.rglob(pattern)]
    copies = [folder / file.relative_to(build.folder) for file in files]
    for file, copy in zip(files, copies, strict=True):
        if "registry" not in file.name:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    newest = max(copy.stat().st_mtime_ns for copy in copies if copy.exists())
    for copy in filter(os.path.exists, copies):
        os.utime(copy, ns=(newest, newest))


@pytest.mark.slow
def test_a_collector_takes_its_folder_and_two_lines(build, run, tmp_path):
    if not shutil.which("automake"):
        pytest.skip("a new source file needs Automake")
    source, folder = tmp_path / "source", tmp_path / "build"
    shutil.copytree(SOURCE, source, ignore=shutil.ignore_patterns("build", ".git", "__pycache__"))
    follow_the_steps(source)
    subprocess.run([sys.executable, source / "build-aux/check_layers.py", source], check=True)
    subprocess.run(["automake"], cwd=source, check=True)

    folder.mkdir()
    flags = [f"MPICC={build.found['mpicc']}", "CFLAGS=-O0 -Werror"]
    flags += ["--without-cuda", "--without-kokkos", "--disable-dependency-tracking"]
    subprocess.run([source / "configure", "--quiet", *flags], cwd=folder, check=True)
    reuse_objects(build, folder)
    subprocess.run(["make", "-s", "libgprof_mpi.la"], cwd=folder, check=True)
    tree = Tree(build, tmp_path / "tree")
    shutil.copy(folder / ".libs/libgprof_mpi.so", (tree.libdir / "libgprof_mpi.so").resolve())

    profile = run(tree.launcher, sys.executable, "-c", PROGRAM, preload=False).profile
    assert profile.states("sync") == ["active"]
    assert profile.timings.one(name="fdatasync").count == 2
    assert profile.nodes.one(name="fdatasync").role == "io"
