# shellcheck shell=sh
export PATH="$CONDA_PREFIX/opt/weft/bin:$PATH"
