"""Hatchling's hooks for `pip install .`: they build the runtime with Autotools, and put the
installed tree into the wheel as data, which pip unpacks under the environment's prefix.

The variable CONFIGURE_FLAGS holds further arguments for configure.
"""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

import tomlkit
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

LIBDIR = "libexec/gprof_mpi"
"""Not lib, which `pip install --target` leaves out."""

SOURCES = (
    *("configure.ac", "Makefile.am", "build-aux", "m4", "src", "mpi", "collectors", "writers"),
    *("doc", "examples", "packaging", "tests", "python/local.mk", "python/paraview_picture.py"),
)
FROM_AUTORECONF = ("configure", "Makefile.in", "aclocal.m4")

CUDA_WHEELS = {
    "13.0": ("nvidia-cuda-cupti", "nvidia-cuda-runtime", "nvidia-cuda-crt"),
    "12.6": ("nvidia-cuda-cupti-cu12", "nvidia-cuda-runtime-cu12", "nvidia-cuda-nvcc-cu12"),
}
"""What the CUDA plug-ins are built against, so that they serve whichever release a framework
brings. 12.6 is the first with the range profiler, and its build reads CUPTI 12.3 to 12.9."""
CUDA_PLUGINS = ("cupti", "counters", "pc_sampling")


class BuildError(SystemExit):
    """Ends the build with a message and no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(f"\ngprof_mpi cannot be built: {message}")


def user_flags() -> list[str]:
    return shlex.split(os.environ.get("CONFIGURE_FLAGS", ""))


def cuda_releases() -> list[str]:
    """Those to take from NVIDIA's wheels: none if the user has chosen a toolkit, or no CUDA."""
    is_chosen = any(flag.startswith(("--with-cuda", "--without-cuda")) for flag in user_flags())
    return [] if is_chosen else list(CUDA_WHEELS)


def check_tools(needs_autoreconf: bool) -> None:
    """configure checks the libraries. These are needed before it can, or it does not name them."""
    packages = {
        shlex.split(os.environ.get("CC") or "gcc")[0]: "gcc",
        shlex.split(os.environ.get("CXX") or "g++")[0]: "g++",
        "make": "make",
        "pkg-config": "pkg-config",
    }
    if needs_autoreconf:
        packages |= {"autoreconf": "autoconf", "automake": "automake", "libtoolize": "libtool"}
    if missing := [command for command in packages if not shutil.which(command)]:
        raise BuildError(
            f"PATH has no {', '.join(missing)}. Load the modules, or on Debian and Ubuntu run: "
            f"apt install {' '.join(packages[command] for command in missing)}"
        )


def run(folder: Path, *command: str | Path) -> None:
    folder.mkdir(exist_ok=True)
    result = subprocess.run(
        command, cwd=folder, stderr=subprocess.PIPE, errors="replace", check=False
    )
    if result.returncode != 0:
        raise BuildError(
            f"{Path(command[0]).name} failed. CONFIGURE_FLAGS passes options to configure.\n"
            f"{result.stderr}"
        )


def copy_sources(root: Path, copy: Path) -> None:
    """A copy leaves the checkout as it is, and Autotools allow no space in the source's path."""
    built = shutil.ignore_patterns("*.o", "*.lo", "*.la", ".libs", ".deps", ".dirstamp")
    for name in (*SOURCES, *FROM_AUTORECONF):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        if (root / name).is_dir():
            shutil.copytree(root / name, copy / name, ignore=built)
        elif (root / name).exists():
            shutil.copy2(root / name, copy / name)


def assemble_toolkit(release: str, toolkit: Path) -> None:
    """Links the headers and the libcupti of NVIDIA's wheels into the layout of a toolkit."""
    for wheel in CUDA_WHEELS[release]:
        try:
            files = metadata.files(wheel) or []
        except metadata.PackageNotFoundError:
            raise BuildError(
                f"{wheel}=={release}.* is not installed. Install it, or set CONFIGURE_FLAGS to "
                "--with-cuda=DIR or --without-cuda"
            ) from None
        for file in files:  # such as nvidia/cu13/include/cupti.h
            is_cupti = file.name.startswith("libcupti.so.")
            link = toolkit.joinpath(*(("lib", "libcupti.so") if is_cupti else file.parts[2:]))
            if (is_cupti or file.parts[2:3] == ("include",)) and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file.locate())


def configure_and_make(folder: Path, release: str, flags: list[str], *goals: str) -> None:
    """Builds in a folder beside `source`, against that release of NVIDIA's wheels if any."""
    flags = ["--prefix=/", f"--libdir=/{LIBDIR}", "--without-kokkos", "--without-cmocka", *flags]
    flags += ["--disable-dependency-tracking", f"CFLAGS={os.environ.get('CFLAGS', '-O2 -g1')}"]
    # No examples, stand-ins or modulefile.
    variables = ["noinst_PROGRAMS=", "noinst_LTLIBRARIES=", "module_DATA="]
    if release:
        assemble_toolkit(release, toolkit := folder.with_name(f"cuda-{release}"))
        flags.append(f"--with-cuda={toolkit}")
        # No run path into this temporary folder: collectors/cuda/find_cupti.c does the search.
        variables.append(f"CUPTI_LIBS=-L{toolkit}/lib -lcupti")
    run(folder, "../source/configure", *flags, *user_flags())
    run(folder, "make", f"-j{min(len(os.sched_getaffinity(0)), 16)}", *variables, *goals)


def build_runtime(root: Path, work: Path) -> Path:
    """Returns the installed tree."""
    needs_autoreconf = not (root / "configure").exists()
    check_tools(needs_autoreconf)
    copy_sources(root, work / "source")
    if needs_autoreconf:
        run(work / "source", "autoreconf", "--install")

    tree = work / "tree"
    first, *others = cuda_releases() or [""]
    mpi = [] if os.environ.get("MPICC") or shutil.which("mpicc") else ["--without-mpi"]
    configure_and_make(work / "build", first, mpi, "install", f"DESTDIR={tree}")
    for release in others:
        folder = work / f"build-{release}"
        plugins = tree / LIBDIR / f"gprof_mpi/cuda-{release.partition('.')[0]}"
        configure_and_make(folder, release, mpi, *(f"{name}.la" for name in CUDA_PLUGINS))
        plugins.mkdir()
        for name in CUDA_PLUGINS:
            shutil.copy(folder / f".libs/{name}.so", plugins)

    # A wheel has no symbolic links, so each name of the library becomes a copy. Two suffice.
    library = tree / LIBDIR / "libgprof_mpi.so.0"
    library.resolve().replace(library)
    library.with_suffix("").unlink()
    shutil.copy(library, library.with_suffix(""))
    return tree


class ReaderMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        text = Path(self.root, "python/pyproject.toml").read_text(encoding="utf-8")
        reader = tomlkit.parse(text).unwrap()["project"]
        metadata.update({key: reader[key] for key in metadata["dynamic"]})


class Runtime(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [
            f"{wheel}=={release}.*" for release in cuda_releases() for wheel in CUDA_WHEELS[release]
        ]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.work = tempfile.TemporaryDirectory(prefix="gprof_mpi-")
        tree = build_runtime(Path(self.root), Path(self.work.name))
        build_data["shared_data"] = {str(folder): folder.name for folder in tree.iterdir()}
        build_data["pure_python"] = False
        # Nothing links Python, so one wheel serves all its versions.
        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.work.cleanup()
