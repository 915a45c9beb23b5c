"""Compiles small programs and runs them against an installed gprof_mpi."""

import configparser
import contextlib
import fcntl
import fnmatch
import hashlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from reference_reader import Profile

SOURCE = Path(__file__).resolve().parents[2]
WRITER = "gprof_mpi/gprof-mpi-writer"


def program_source(name):
    """AREA/FILE stands for tests/integration/AREA/programs/FILE. An absolute path is itself."""
    if Path(name).is_absolute():
        return Path(name)
    area, _, file = name.partition("/")
    return SOURCE / "tests/integration" / area / "programs" / file


def count_from(name, default):
    """The number in the variable GPROF_MPI_TEST_<name>."""
    return int(os.environ.get(f"GPROF_MPI_TEST_{name}", default))


# Beside other workers' tests, a waiting rank yields its core. Benchmarks run alone, and poll.
IS_PARALLEL = bool({"PYTEST_XDIST_WORKER", "GPROF_MPI_TEST_SHARD"} & os.environ.keys())
SEED = count_from("SEED", 7)
# For a run that must reach one of the profiler's timeouts: a tenth of each.
SHORT_TIMEOUTS = {"GPROF_MPI_TEST_TIMEOUT_SCALE": 10}


@contextlib.contextmanager
def locked(path):
    """Excludes the other workers of pytest-xdist."""
    with open(path, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


class Build:
    """A build folder in which `make stage` has run. All workers share the `programs` folder."""

    def __init__(self, folder, programs, mpi_sessions):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string((folder / "tests/build.ini").read_text())
        self.found = parser["build"]
        self.folder, self.programs, self.mpi_sessions = folder, programs, mpi_sessions
        self.bindir, self.libdir = Path(self.found["bindir"]), Path(self.found["libdir"])
        self.library = self.libdir / "libgprof_mpi.so"
        self.is_open_mpi = self.found["mpi_family"] == "openmpi"

    def need(self, key):
        """A value of tests/build.ini, split into words. Skips the test if configure found none."""
        if not self.found[key]:
            pytest.skip(f"configure did not find {key}")
        return shlex.split(self.found[key])

    def mpi_tool(self, name):
        """mpirun, mpicxx or mpif90 of the same MPI as the build's mpicc."""
        mpicc = Path(self.found["mpicc"])
        return str(mpicc.with_name(mpicc.name.replace("mpicc", name)))

    def pkg_config(self):
        command = ["pkg-config", "--cflags", "--libs", self.libdir / "pkgconfig/gprof_mpi.pc"]
        return shlex.split(subprocess.check_output(command, text=True))

    def _commands(self, source, output, flags):
        common = ["-g", "-O1", "-pthread", f"-I{SOURCE}", f"-I{SOURCE / 'src'}"]
        if source.suffix == ".c":
            return [[self.found["mpicc"], *common, "-D_GNU_SOURCE", source, *flags, "-o", output]]
        if source.suffix.lower() == ".f90":
            return [[self.mpi_tool("mpif90"), "-g", source, *flags, "-o", output]]
        if source.suffix == ".cu":
            compiler = [*self.need("nvcc"), *shlex.split(self.found["nvccflags"])]
            libraries = [f"-L{self.found['cuda_home']}/lib64", "-lcudart_static", "-ldl", "-lrt"]
        else:
            compiler, libraries = self.need("kokkos_cxx"), self.need("kokkos_libs")
        tail = [*flags, *libraries, *self.need("mpi_libs"), "-o", output]
        if source.suffix == ".o":
            return [[*self.need("cxx"), source, *tail]]
        compiler += [*self.need("mpi_cppflags"), "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"]
        compiler += [flag for flag in [*common, *flags] if flag[:2] in ("-g", "-O", "-I", "-D")]
        objects = f"{output}.o"
        return [[*compiler, "-c", source, "-o", objects], [*self.need("cxx"), objects, *tail]]

    def compile(self, source, *flags, name=None):
        """A program in C, Fortran, CUDA or Kokkos (.cpp or .o), named as for program_source."""
        if IS_PARALLEL and not self.is_open_mpi and not {"-shared", "-c"} & set(flags):
            shim = SOURCE / "tests/support/yield_when_idle.c"
            flags += (self.compile(shim, "-c", name="yield_when_idle.o"),)
        source, flags = program_source(source), tuple(map(str, flags))
        folder = (
            self.programs / hashlib.sha256(repr((source, flags, name)).encode()).hexdigest()[:12]
        )
        output, done = folder / (name or source.stem), folder.with_suffix(".done")
        with locked(folder.with_suffix(".lock")):
            if not done.exists():
                folder.mkdir(exist_ok=True)
                for command in self._commands(source, output, flags):
                    subprocess.run(command, check=True, cwd=folder)
                done.touch()
        return output

    def compile_linked(self, source, *flags):
        """A program that is linked with the profiler, and so needs no preloading."""
        return self.compile(source, *flags, *self.pkg_config())

    def standin_flags(self):
        folder = self.folder / "tests/support/.libs"
        return [*self.need("cupti_cppflags"), f"-L{folder}", f"-Wl,-rpath,{folder}", "-lcupti"]

    def compile_with_standin(self, source, *flags):
        """A C program that uses standin.h and gprof_mpi.h. It needs no preloading."""
        return self.compile_linked(source, *flags, *self.standin_flags())

    def standin_libcuda(self, *flags):
        source = SOURCE / "tests/support/standins/cuda/libcuda.c"
        flags += "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", *self.standin_flags()
        return self.compile(source, *flags, name="libcuda.so.1")

    def standin_nvml(self):
        """A folder for LD_LIBRARY_PATH."""
        source = SOURCE / "tests/support/standins/nvml/nvml.c"
        return self.compile(source, "-shared", "-fPIC", name="libnvidia-ml.so.1").parent

    def example(self, name):
        return self.make(f"examples/{name}")

    def make(self, target):
        """The path of a file that the build's Makefile makes on request."""
        with locked(self.programs / f"{Path(target).name}.lock"):
            subprocess.run(["make", "-s", "-C", self.folder, target], check=True)
        return self.folder / target


class Result:
    def __init__(self, process, stdout, stderr, files):
        self.status, self.stdout, self.stderr, self.files = (
            process.returncode,
            stdout,
            stderr,
            files,
        )
        self.lines = [line for line in stderr.splitlines() if line.startswith("gprof_mpi: ")]
        self._profile = None

    @property
    def profile(self):
        """The one file that the run made."""
        assert len(self.files) == 1, self.stderr
        self._profile = self._profile or Profile(self.files[0])
        return self._profile


class Runner:
    """Runs commands in one test's folder, with a journal folder of its own."""

    def __init__(self, build, folder):
        self.build, self.folder, self.journals = build, folder, folder / "journals"

    def environment(self, settings):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GPROF_MPI_")}
        environment = {
            **inherited,
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
            "OMPI_MCA_hwloc_base_binding_policy": "none",
            "OMPI_MCA_pml": "ob1",  # probing for networks takes longer than most tests
            "HWLOC_PLUGINS_PATH": "/dev/null",  # and so does probing for OpenCL, X and PCI devices
            # Each of these spares every start some shared memory or components that go unused.
            "PMIX_MCA_gds": "hash",
            "OMPI_MCA_rtc_hwloc_vmhole": "none",
            "OMPI_MCA_coll": "^adapt,han,monitoring,sm,sync",
            "OMPI_MCA_mpi_yield_when_idle": "1" if IS_PARALLEL else None,
            "OMPI_MCA_odls_base_sigkill_timeout": "0",  # no grace for the ranks of a failed job
            # Concurrent jobs race to make and remove a session folder that they share.
            "OMPI_MCA_orte_tmpdir_base": tempfile.mkdtemp(dir=self.build.mpi_sessions),
            "GPROF_MPI_JOURNAL_DIR": self.journals,
            **settings,
        }
        return {key: str(value) for key, value in environment.items() if value is not None}

    def start(self, *command, ranks=None, preload=True, mpirun=(), env=None):
        """With no `ranks`, the command runs by itself. In `env`, None removes a variable."""
        if preload:
            command = ["env", f"LD_PRELOAD={self.build.library}", *command]
        if ranks:
            command = [self.build.mpi_tool("mpirun"), *mpirun, "-n", ranks, *command]
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment(env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="surrogateescape",
            start_new_session=True,
        )

    def find(self, pattern):
        """Unlike rglob, walk does not mind that MPI's daemon is still removing its folders."""
        return {
            Path(at, name)
            for at, folders, files in os.walk(self.folder)
            for name in fnmatch.filter(folders + files, pattern)
        }

    def __call__(self, *command, status=0, timeout=180, **options):
        """Runs to the end and checks the exit status, unless `status` is None."""
        before = self.find("*.hdf")
        with self.start(*command, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGTERM)  # so that mpirun ends its ranks
                time.sleep(2)
                process.kill()
                raise
        assert status in (None, process.returncode), stderr
        return Result(process, stdout, stderr, sorted(self.find("*.hdf") - before))

    def recover(self, *flags, **options):
        program = self.build.bindir / "gprof-mpi-recover"
        return self(program, *flags, self.journals, preload=False, **options)

    def recover_as_advised(self, message):
        """Runs the gprof-mpi-recover command with which one of the profiler's messages ends."""
        name, *words = shlex.split(message[message.index("gprof-mpi-recover") :])
        return self(self.build.bindir / name, *words, preload=False)

    def left_journals(self):
        return sorted(self.journals.glob("*.journal"))
