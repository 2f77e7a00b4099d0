# shellcheck shell=sh
export PATH="$CONDA_PREFIX/opt/weft/bin:$PATH"
# conda's compilers name the environment's lib here, and its mpich has a libmpi_abi.so too.
if [ -n "${LDFLAGS:-}" ]; then
    export LDFLAGS="-L$CONDA_PREFIX/opt/weft/lib -Wl,-rpath,$CONDA_PREFIX/opt/weft/lib $LDFLAGS"
fi
