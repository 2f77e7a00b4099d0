# shellcheck shell=bash
# Sourced by gpu-check: carries what Weft's build needs to a machine that cannot install it. That
# machine must have the same kind of processor, and a C library that is no older.

pack="build-pack"

package_folder() {
    pkg-config --variable="$2" "$1"
}

# pack_headers PACKAGE PATTERN...
pack_headers() {
    local folder include pattern
    include=$(package_folder "$1" includedir)
    for folder in "$include" "$include/$(cc -print-multiarch)"; do
        for pattern in "${@:2}"; do
            [[ ! -d $folder ]] || find "$folder" -mindepth 1 -maxdepth 1 -name "$pattern" \
                -exec cp -RL {} "$pack/include" \;
        done
    done
}

# pack_library PACKAGE NAME: the shared library if there is one, under both of its names.
pack_library() {
    local path soname
    path=$(package_folder "$1" libdir)/lib$2
    if [[ -e $path.so ]]; then
        soname=$(objdump -p "$path.so" | awk '$1 == "SONAME" { print $2 }')
        cp -L "$path.so" "$pack/lib/$soname"
        ln -s "$soname" "$pack/lib/lib$2.so"
    else
        cp -L "$path.a" "$pack/lib"
    fi
}

pack_package() {
    local word libraries=()
    pack_headers "$@"
    for word in $(pkg-config --libs-only-l "$1"); do
        libraries+=("$word")
        [[ $word =~ ^-l(m|rt|dl|pthread)$ ]] || pack_library "$1" "${word#-l}"
    done
    cat >"$pack/lib/pkgconfig/$1.pc" <<END
Name: $1
Description: a copy for a machine with no network
Version: $(pkg-config --modversion "$1")
Cflags: -I\${pcfiledir}/../../include
Libs: -L\${pcfiledir}/.. ${libraries[*]} -pthread
END
}

# All that the packed programs and libraries load, but for the C library and the compiler's own.
pack_dependencies() {
    local name path
    find "$pack/bin" "$pack/lib" -type f \( -name '*.so*' -o -name pkg-config \) -exec ldd {} + |
        awk '$2 == "=>" { print $1, $3 }' | sort -u | while read -r name path; do
        case $name in
        libc.so* | libm.so* | libdl.so* | librt.so* | libpthread.so* | libgcc_s.so* | libstdc++*) ;;
        *) [[ -e $pack/lib/$name ]] || cp -L "$path" "$pack/lib/$name" ;;
        esac
    done
}

make_pack() {
    local folder
    pkg-config --print-errors --exists pmix hwloc ucx libdw check
    rm -rf "$pack"
    mkdir -p "$pack"/{bin,include,lib/pkgconfig,share}
    cp -L "$(command -v pkg-config)" "$pack/bin/pkg-config"
    pack_package pmix 'pmix*.h'
    pack_package hwloc 'hwloc*'
    pack_package ucx 'uc[mpst]'
    pack_package libdw elfutils dwarf.h libelf.h gelf.h
    pack_package check check.h check_stdint.h
    # What PMIx and UCX open while they run.
    for folder in "$(package_folder pmix libdir)/pmix" "$(package_folder ucx libdir)/ucx"; do
        [[ ! -d $folder ]] || cp -RL "$folder" "$pack/lib"
    done
    cp -RL "$(package_folder pmix prefix)/share/pmix" "$pack/share"
    pack_dependencies
    echo "$pack has $(du -sm "$pack" | cut -f 1) MiB. Copy it along with the sources."
}

use_pack() {
    local root=$PWD/$pack
    export PATH=$root/bin:$PATH
    export LD_LIBRARY_PATH=$root/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export PKG_CONFIG_LIBDIR=$root/lib/pkgconfig PKG_CONFIG_PATH=
    export PMIX_PREFIX=$root PMIX_LIBDIR=$root/lib PMIX_DATADIR=$root/share
    export PMIX_PKGLIBDIR=$root/lib/pmix PMIX_PKGDATADIR=$root/share/pmix
    # This machine's plug-ins, if it has any, are for another hwloc.
    export HWLOC_PLUGINS_PATH=$root/lib/hwloc
}
