# shellcheck shell=bash disable=SC2034  # The scripts that source this file use its lists.
# Sourced by the other scripts: finds what this machine lacks, and installs it where apt can.

build_packages=(gcc libc6-dev make cmake pkg-config python3 libpmix-dev libhwloc-dev libucx-dev
    libdw-dev)
test_packages=(g++ check valgrind spin iproute2)
lint_packages=(g++ gfortran git check clang-format clang-tidy shellcheck python3-venv)
aarch64_packages=(g++-aarch64-linux-gnu qemu-user)
packaging_packages=(dpkg-dev file)

# Whether the machine has what this Debian package provides, however it was installed.
is_present() {
    case $1 in
    gcc) command -v "${CC:-cc}" ;;
    g++) command -v "${CXX:-c++}" ;;
    gfortran) command -v "${FC:-gfortran}" ;;
    libc6-dev) "${CC:-cc}" -E -x c - <<<'#include <stdio.h>' ;;
    libpmix-dev) pkg-config --exists pmix ;;
    libhwloc-dev) pkg-config --exists hwloc ;;
    libucx-dev) pkg-config --exists ucx ;;
    libdw-dev) pkg-config --exists libdw ;;
    iproute2) PATH=$PATH:/usr/sbin:/sbin command -v ip ;;
    munge) PATH=$PATH:/usr/sbin command -v munged ;;
    slurmctld | slurmd) PATH=$PATH:/usr/sbin command -v "$1" ;;
    slurm-client) command -v srun ;;
    check) pkg-config --exists check ;;
    g++-aarch64-linux-gnu) command -v aarch64-linux-gnu-g++ ;;
    qemu-user) command -v qemu-aarch64 ;;
    qemu-system-x86) command -v qemu-system-x86_64 ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    libtool) command -v libtoolize ;;
    ninja-build) command -v ninja ;;
    man-db) command -v man ;;
    dpkg-dev) command -v dpkg-shlibdeps ;;
    autoconf-archive) [[ -e /usr/share/aclocal/ax_mpi.m4 ]] ;;
    environment-modules) [[ -e /usr/share/modules/init/bash ]] ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

install_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
    if ! command -v apt-get >/dev/null; then
        echo "Install these, which go by their Debian names here, and try again: $*" >&2
        return 1
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "As root, run this, and then try again: apt-get update && apt-get install $*" >&2
            return 1
        fi
        apt=(sudo "${apt[@]}")
    fi
    echo "Installing what this machine lacks, with apt-get: $*"
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "$@"
}

# Makes sure of the Debian packages that are named. Scripts that run at once take turns at this.
require() {
    { flock 9 && require_alone "$@" 9<&-; } 9<"${BASH_SOURCE[0]}"
}

require_alone() {
    local package missing=()
    for package in $(printf '%s\n' "$@" | sort -u); do
        is_present "$package" || missing+=("$package")
    done
    if ((${#missing[@]} > 0)); then
        install_packages "${missing[@]}"
    fi
}

# CUDA's toolkit is too large to install unasked, so this only looks for it.
require_nvcc() {
    if ! is_present nvcc && [[ -x /usr/local/cuda/bin/nvcc ]]; then
        PATH=$PATH:/usr/local/cuda/bin
    fi
    if ! is_present nvcc; then
        echo "nvcc is missing. Install CUDA's toolkit, 12 or later, and put its bin on PATH." >&2
        return 1
    fi
}

# Makes sure of what tests/support/cluster.py needs. It runs daemons of its own, so those that
# Debian starts on installing them are stopped and disabled. Any that were here are left alone.
require_cluster() {
    local daemon new=()
    for daemon in slurmd slurmctld munge; do
        is_present "$daemon" || new+=("$daemon")
    done
    require iproute2 munge slurmctld slurmd slurm-client || return
    for daemon in "${new[@]}"; do
        PATH=$PATH:/usr/sbin:/sbin invoke-rc.d --quiet "$daemon" stop
        PATH=$PATH:/usr/sbin:/sbin update-rc.d "$daemon" disable
    done
}

# require_unpacked FOLDER ARCHITECTURE PACKAGE...: makes sure of a folder with the files of those
# Debian packages and of all that they need. The machine's own packages are left alone.
require_unpacked() {
    local root=$1 package
    local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2"
        -o "Dir::State=$root/apt" -o "Dir::Cache=$root/apt" -o Dir::State::status=/dev/null
        -o "APT::Sandbox::User=$(id -un)")
    [[ -e $root/complete ]] && return
    mkdir -p "$root"/apt/{lists,archives}/partial "$root"/usr/{bin,sbin,lib}
    ln -sf usr/{bin,sbin,lib} "$root"
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends "${@:3}"
    for package in "$root"/apt/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink -C "$root"
    done
    rm -r "$root/apt"
    touch "$root/complete"
}

# Makes sure of what tests/support/guest.py needs. Installing the guest's kernel and NFS server
# would change how this machine boots, so they are only unpacked.
require_guest() {
    local root=${XDG_CACHE_HOME:-$HOME/.cache}/weft/guest
    require qemu-system-x86 iproute2
    require_unpacked "$root" amd64 linux-image-amd64 busybox-static ibverbs-providers \
        nfs-kernel-server
    local modules=("$root"/lib/modules/*)
    [[ -e ${modules[0]}/modules.dep ]] || "$root/bin/busybox" depmod -b "$root" "${modules[0]##*/}"
}

# require_peer NAME FILE PACKAGE...: makes sure of another MPI from conda-forge, in the folder
# where benchmarks/compare keeps it. The tests name its files by their paths: it has another mpirun
# and another libmpi, and must stay off PATH.
require_peer() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/weft/peers/$1
    if [[ ! -e $prefix/$2 ]]; then
        command -v micromamba >/dev/null || return
        echo "Installing ${*:3} from conda-forge in $prefix"
        micromamba create --yes --quiet --prefix "$prefix" -c conda-forge "${@:3}"
    fi
}

# The MPICH beside MUMPS is older, since the modules of MPICH 5 need gfortran 15.
require_peers() {
    if ! require_peer openmpi lib/libucp.so.0 openmpi=5.0.11 ucx=1.22 ||
        ! require_peer mpich bin/mpicc_abi mpich=5.0.2 ||
        ! require_peer mumps lib/libdmumps.so mpich=4.3.2 mumps-mpi=5.8.2; then
        echo "micromamba is missing or failed, so tests that need prterun, UCX 1.22 or MPICH may" \
            "be skipped."
    fi
}

# Makes sure of programs that others have built for MPICH, which tests/mpich runs on Weft.
require_mpich_packages() {
    require_peer mpich-python bin/python python=3.12 mpich=5.0.1 mpi4py=4.1 \
        'h5py=3.16=mpi_mpich*' petsc4py=3.25 &&
        require_unpacked "${XDG_CACHE_HOME:-$HOME/.cache}/weft/netpipe" \
            "$(dpkg --print-architecture)" netpipe-mpich2
}

# Makes sure of a folder with the wheels that the tests install, so that they need no network.
require_wheels() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/weft/wheels
    [[ -x $folder/tools/bin/pip ]] || python3 -m venv "$folder/tools" || return
    "$folder/tools/bin/pip" download --quiet --disable-pip-version-check --dest "$folder" \
        --only-binary :all: mpi4py==4.1.2 scikit-build-core==1.2.1
}
