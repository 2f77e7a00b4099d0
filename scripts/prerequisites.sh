# shellcheck shell=bash
# Sourced by the other scripts: finds what this machine lacks, and installs it where apt can.

# shellcheck disable=SC2034  # The scripts that source this file use it.
build_packages=(gcc libc6-dev make cmake pkg-config python3 libpmix-dev libhwloc-dev)

# Whether the machine has what this Debian package provides, however it was installed.
is_present() {
    case $1 in
    gcc) command -v "${CC:-cc}" ;;
    g++) command -v "${CXX:-c++}" ;;
    libc6-dev) "${CC:-cc}" -E -x c - <<<'#include <stdio.h>' ;;
    libpmix-dev) pkg-config --exists pmix ;;
    libhwloc-dev) pkg-config --exists hwloc ;;
    check) pkg-config --exists check ;;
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

# Makes sure of the Debian packages that are named.
require() {
    local package missing=()
    for package in "$@"; do
        is_present "$package" || missing+=("$package")
    done
    if ((${#missing[@]} > 0)); then
        install_packages "${missing[@]}"
    fi
}
