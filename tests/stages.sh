# shellcheck shell=bash
# What tests/run and .ci/run share: what to install, the builds, and stages that are timed, logged
# and may run side by side. Source it from the top folder.
source build-aux/setup.sh

# Libtool runs once for each object, and starts three times as fast under dash as under bash.
export CONFIG_SHELL=/bin/sh
# With no bytecode cache, each Python that a test starts would compile NumPy and pandas again.
unset PYTHONDONTWRITEBYTECODE

# What configure looks for, and then all that the tests use.
configure_packages=("${build_packages[@]}" libcmocka-dev libmpich-dev mpich libtrilinos-kokkos-dev)
# shellcheck disable=SC2034 # for the scripts that source this
test_packages=("${configure_packages[@]}" gfortran hdf5-tools
    libtrilinos-tpetra-dev libtrilinos-teuchos-dev
    libtrilinos-kokkos-kernels-dev python3-mpi4py lammps lammps-examples hpcc
    libpcre2-8-0 locales chromium python3-paraview xvfb xauth
    libgl1-mesa-dri fonts-dejavu-core clang libclang-rt-dev cmake environment-modules groff-base
    golang-go iproute2 gdb valgrind)
# shellcheck disable=SC2034
test_wheels=('./python[test,hatchet]' 'pytest-xdist>=3.2' nvtx hatchling tomlkit)

# The oldest and the newest Python whose frames are read. The system's is tested too.
install_other_pythons() {
    local version
    has micromamba || return 0 # their tests are then skipped
    for version in 3.10 3.14; do
        [[ -x build/python$version/bin/python ]] ||
            quietly micromamba create -y -p "$PWD/build/python$version" -c conda-forge --no-pyc \
                "python=$version"
    done
}

logs=build/logs
declare -A background_stages=()

# stage NAME COMMAND...: runs the command, keeps its output in $logs/NAME.log, and prints its time.
stage() (
    name=$1
    shift
    mkdir -p "$logs"
    exec 3>&2
    TIMEFORMAT="$(printf '%-16s' "$name") %0R s; CPU %0U s user, %0S s system"
    set +e -o pipefail
    { time (set -e && "$@") 2>&1 3>&- | tee "$logs/$name.log" 2>&3; } 2>"$logs/$name.time"
    status=$?
    ((status == 0)) || echo "FAILED: the stage $name"
    echo "== $(<"$logs/$name.time")"
    exit "$status"
)

# start_stage NAME COMMAND...: a stage in the background. Its output waits for finish_stages.
start_stage() {
    mkdir -p "$logs"
    trap stop_stages EXIT
    set -m # gives the stage a process group, so that all of it can be stopped
    stage "$@" </dev/null &>"$logs/$1.out" &
    set +m
    background_stages[$1]=$!
}

# finish_stages [NAME...]: waits for these, or for all that were started. It shows their output, and
# fails if any did.
# shellcheck disable=SC2120
finish_stages() {
    local name status=0
    (($#)) || set -- "${!background_stages[@]}"
    for name in "$@"; do
        wait "${background_stages[$name]}" || status=1
        unset "background_stages[$name]"
        cat "$logs/$name.out"
    done
    return "$status"
}

stop_stages() {
    local group
    for group in "${background_stages[@]}"; do
        kill -- "-$group" 2>/dev/null || true
    done
}

# -g1 keeps the lines of backtraces, and leaves out the slow tracking of variables. The generated
# wrappers take the optimizer longer than all the rest, so it gets only those of Open MPI.
build_for_open_mpi() {
    configure_in build/openmpi MPICC="$(find_mpicc)" CFLAGS="${CFLAGS:--O2 -g1 -fstack-protector-strong}"
    quietly make -C build/openmpi -j"$(nproc)" stage \
        --eval 'mpi/mpich/%_wrappers.lo: override CFLAGS += -O0'
}

# It takes the objects of the build for Open MPI, except where a source asks what configure found.
build_for_mpich() {
    local differing shared
    configure_in build/mpich --with-mpi=mpicc.mpich CFLAGS="${CFLAGS:--O2 -g1}" --without-cuda
    differing=$(grep -rlE 'GPM_(FIRST_MPI|SONAME_VERSION|CUDA_MAJOR)' src mpi collectors writers |
        sed -E 's|.*/(.*)\.c$|\1.|')
    shared=$(cd build/openmpi && find src mpi collectors writers -type f ! -name '*.P*o' |
        grep -vF -e "$differing" -e openmpi -e tests_unit)
    (cd build/openmpi && xargs cp --parents -t ../mpich <<<"$shared")
    # One time for all, so that make finds none older than another.
    (cd build/mpich && xargs touch -d "@$(date +%s.%N)" <<<"$shared")
    quietly make -C build/mpich -j"$(nproc)" stage
}
