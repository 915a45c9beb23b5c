"""Installs what is committed with pip, outside the checkout: from its git URL, and as a wheel.

These need the package index and take a build of their own, so only CI runs them unasked.
"""

import os
import re
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from harness import SOURCE, Runner, program_source

LIBDIR = "libexec/gprof_mpi"
TRAIN = """
import gprof_mpi
for step in range(3):
    with gprof_mpi.region("step"):
        pass
print(gprof_mpi.__file__)
"""
# As the driver does when the program starts CUDA.
START_CUDA = """
import ctypes, os, sys
for library in sys.argv[1:]:
    ctypes.CDLL(library)
ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
print(open("/proc/self/maps").read())
"""


def output_of(*command, **env):
    result = subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip_install(python, *words, **env):
    command = [sys.executable, "-m", "pip", "--python", python, "install"]
    output_of(*command, "--no-deps", "--no-compile", "--ignore-installed", *words, **env)


def new_venv(folder):
    """It borrows the reader's dependencies from the tests' own Python."""
    output_of(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", folder)
    (packages,) = folder.glob("lib/python3*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    return folder / "bin/python"


@pytest.fixture(scope="module")
def url():
    """With the name, pip looks in its cache."""
    commit = output_of("git", "-C", SOURCE, "rev-parse", "HEAD").strip()
    return f"git+{SOURCE.as_uri()}@{commit}#egg=gprof_mpi"


@pytest.fixture(scope="module")
def building(tmp_path_factory):
    """pip keeps what it builds from a commit, so one build serves the URL and the wheel."""
    return {
        "CFLAGS": "-O0",
        "PIP_CACHE_DIR": str(tmp_path_factory.mktemp("cache")),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }


@pytest.fixture(scope="module")
def from_url(url, building, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("from_url")
    pip_install(new_venv(prefix), url, **building)
    return prefix


@pytest.fixture(scope="module")
def wheel(from_url, url, building, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    output_of(SOURCE / "packaging/build-wheel", folder, url, **building)
    (wheel,) = folder.glob("*-py3-none-manylinux*.whl")
    return wheel


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("from_wheel")
    pip_install(new_venv(prefix), "--no-index", wheel)
    return prefix


@pytest.fixture
def run(build, tmp_path):
    runner = Runner(build, tmp_path)

    def run(*command, env=None, **options):
        return runner(*command, preload=False, env={"PYTHONPATH": None} | (env or {}), **options)

    return run


def profile_a_script(run, prefix, python, **env):
    result = run(prefix / "bin/gprof-mpi-run", python, "-c", TRAIN, env=env)
    assert Path(result.stdout.strip()).is_relative_to(prefix)
    assert result.profile.timings.one(name="step").count == 3
    assert "on 1 rank" in run(prefix / "bin/gprof-mpi", "report", *result.files, env=env).stdout


@pytest.mark.parametrize("install", ["from_url", "from_wheel"])
def test_python_script(request, run, install):
    prefix = request.getfixturevalue(install)
    profile_a_script(run, prefix, prefix / "bin/python")


@pytest.mark.parametrize("way", ["user", "target"])
def test_outside_a_venv(run, wheel, tmp_path, way):
    python, prefix = new_venv(tmp_path / "venv"), tmp_path / "with a space"
    if way == "user":
        env = {"PYTHONUSERBASE": str(prefix)}
        pip_install(python, "--user", wheel, **env)
        # The borrowed packages include the reader, so they must come after this install.
        (borrowed,) = (tmp_path / "venv").rglob("borrowed.pth")
        borrowed.rename(next(prefix.glob("lib/python3*/site-packages")) / borrowed.name)
    else:
        env = {"PYTHONPATH": str(prefix)}
        pip_install(python, "--target", prefix, wheel)
    profile_a_script(run, prefix, python, **env)


@pytest.mark.parametrize("family", ["openmpi", "mpich"])
def test_wheel_serves_each_mpi_and_gives_source_lines(build, run, from_wheel, tmp_path, family):
    (mpicc,) = build.need(f"mpicc_{family}")
    output_of(mpicc, "-g", program_source("mpi/endings.c"), "-o", tmp_path / "app")
    launcher = mpicc.replace("mpicc", "mpirun")
    profile = run(launcher, "-n", 2, from_wheel / "bin/gprof-mpi-run", "./app").profile
    row = profile.timings.one(name="MPI_Allreduce", rank=1)
    assert row.bytes == 4
    assert row.site.file.endswith("endings.c")


def test_wheel_takes_only_the_c_and_cxx_runtime_from_its_host(from_wheel):
    writer = from_wheel / LIBDIR / "gprof_mpi/gprof-mpi-writer"
    paths = dict(re.findall(r"(\S+)\.so\S* => (\S+)", output_of("env", "-i", "ldd", writer)))
    carried = {name for name, path in paths.items() if path.startswith(str(from_wheel))}
    assert set(paths) - carried <= {"libc", "libm", "libresolv", "libstdc++", "libgcc_s", "libz"}
    assert {"libdw", "libhdf5_serial"} <= {name.partition("-")[0] for name in carried}


def test_wheel_has_the_licences_of_what_it_carries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        texts = {Path(n).name: archive.read(n) for n in archive.namelist() if "/licenses/" in n}
    assert any(b"The HDF Group" in text for name, text in texts.items() if "hdf5" in name)
    assert any(b"elfutils" in text for name, text in texts.items() if "libdw" in name)
    assert {"LICENSE", "LGPL-3"} <= set(texts)


def test_nothing_searches_the_folder_that_it_was_built_in(from_wheel):
    newer, older = (from_wheel / LIBDIR).rglob("cupti.so")
    assert "PATH)" not in output_of("readelf", "-d", newer, older)


@pytest.mark.parametrize(
    ("major", "version", "plugin"),
    [(13, "==13.0.*", "cupti.so"), (12, "-cu12==12.8.*", "cuda-12/cupti.so")],
)
def test_cupti_that_pip_installed_beside_the_program(
    run, from_wheel, tmp_path, major, version, plugin
):
    python, packages = from_wheel / "bin/python", tmp_path / "packages"
    wheels = [f"nvidia-cuda-{part}{version}" for part in ("cupti", "runtime")]
    pip_install(python, "--target", packages, *wheels)
    (runtime,) = packages.rglob(f"libcudart.so.{major}")
    result = run(from_wheel / "bin/gprof-mpi-run", python, "-c", START_CUDA, runtime)
    assert set(re.findall(r"/\S*/(?:lib)?cupti\.so\S*", result.stdout)) == {
        str(next(packages.rglob(f"libcupti.so.{major}"))),
        str(from_wheel / LIBDIR / "gprof_mpi" / plugin),
    }
    assert "CUPTI version" not in result.stderr


def test_check_passes_on_a_host_without_mpi(run, from_wheel, tmp_path):
    prefix = shutil.copytree(from_wheel, tmp_path / "copy", symlinks=True)
    for plugin in (prefix / LIBDIR).rglob("tools-*.so"):
        plugin.write_bytes(re.sub(rb"(\0libmpi\w*\.so\.)\d\d", rb"\g<1>99", plugin.read_bytes()))
    result = run(prefix / "bin/gprof-mpi-run", "--check", env={"PATH": prefix / "bin"})
    assert "there is no MPI here" in result.stdout


def test_missing_tools_are_named(url, tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in "git", "make", "pkg-config", "g++", "automake":
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    with pytest.raises(AssertionError, match="apt install gcc autoconf libtool"):
        pip_install(
            new_venv(tmp_path / "venv"),
            *("--no-build-isolation", "--no-cache-dir", url),
            PATH=str(tmp_path / "bin"),
        )
