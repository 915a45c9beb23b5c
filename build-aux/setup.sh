# shellcheck shell=bash
# The set-up that examples/quickstart, tests/run and .ci/run share. Source it from the top folder.
# All that it makes goes into build/.

# shellcheck disable=SC2034 # for the scripts that source this
build_packages=(autoconf automake libtool make pkg-config gcc g++ python3 python3-venv
    libopenmpi-dev openmpi-bin libhdf5-dev libdw-dev)
apt_options=()

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

has() {
    command -v "$1" >/dev/null
}

# The system's comes first, since Debian's mpi4py and ParaView are for that one.
find_python() {
    local python
    for python in /usr/bin/python3 python3 python3.{14,13,12,11,10}; do
        "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null &&
            echo "$python" && return
    done
    return 1
}

# Whether what this Debian package gives is here already, from a module or from anywhere else.
is_provided() {
    case $1 in
    autoconf | automake) [[ -x configure ]] || has "$1" ;;
    libtool) [[ -x configure ]] || has libtoolize ;;
    gcc) has "${CC:-gcc}" ;;
    g++) has "${CXX:-g++}" ;;
    python3 | python3-venv) find_python >/dev/null ;;
    libopenmpi-dev) has "${MPICC:-mpicc}" ;;
    openmpi-bin) has "$(mpi_tool mpirun)" ;;
    libhdf5-dev) has "${H5CC:-h5cc}" || has h5pcc || pkg-config --exists hdf5 2>/dev/null ;;
    libdw-dev) pkg-config --exists libdw 2>/dev/null ;;
    libcmocka-dev) pkg-config --exists cmocka 2>/dev/null ;;
    zlib1g-dev) pkg-config --exists zlib 2>/dev/null ;;
    make | pkg-config | gfortran | cmake | clang | git | shellcheck | clang-tidy) has "$1" ;;
    *) false ;;
    esac
}

# Asking sudo itself would, on a cluster, report the user to its administrators.
can_install() {
    has apt-get && { ((EUID == 0)) || { has sudo && id -nG | grep -qwE 'sudo|admin|wheel'; }; }
}

# install_from_debian PACKAGE...: those that are not installed, if this user can.
install_from_debian() {
    local missing=() as_root=() package
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ! can_install; then
        echo "Installing nothing, since that takes apt and root. Going on without: ${missing[*]}"
        return
    fi
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${apt_options[@]}" "${missing[@]}" >/dev/null
}

# install_packages PACKAGE...: the same, less those that something else provides.
install_packages() {
    local wanted=() package
    for package in "$@"; do
        is_provided "$package" || wanted+=("$package")
    done
    install_from_debian "${wanted[@]}"
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    return 1
}

# configure_in FOLDER [CONFIGURE_FLAG...]
configure_in() {
    local top=$PWD folder=$1
    shift
    [[ -x configure ]] || quietly autoreconf --install
    mkdir -p "$folder"
    [[ -f $folder/Makefile ]] || (cd "$folder" && "$top/configure" "$@" >configure.out &&
        sed -n '/will be installed in/,$p' configure.out)
}

# MPICC, else a module's mpicc, else Debian's for Open MPI: its plain one may be either MPI's.
find_mpicc() {
    local found
    found=$(command -v "${MPICC:-mpicc}") || found=${MPICC:-mpicc}
    [[ -z ${MPICC:-} && $found =~ ^(/usr)?/bin/ ]] && command -v mpicc.openmpi && return
    echo "$found"
}

# mpi_tool NAME: the one that goes with that mpicc.
mpi_tool() {
    local mpicc name
    mpicc=$(find_mpicc)
    name=${mpicc##*/}
    echo "${mpicc%"$name"}${name/mpicc/$1}"
}

# python_environment PIP_ARGUMENT...: build/venv, which also sees its Python's own packages.
python_environment() {
    local python
    python=$(find_python) || {
        echo "There is no Python 3.10 or later with venv; load its module" >&2
        return 1
    }
    [[ -x build/venv/bin/pip ]] || "$python" -m venv --system-site-packages build/venv
    echo "Installing into build/venv: $*"
    # The first way needs no network, and works where all that is needed is there.
    build/venv/bin/pip install --no-index --no-build-isolation "$@" &>/dev/null ||
        quietly build/venv/bin/pip install --no-compile "$@"
}

# toolkit_on_path: the CUDA installer leaves nvcc off PATH.
toolkit_on_path() {
    has nvcc || PATH=$PATH:/usr/local/cuda/bin
}
