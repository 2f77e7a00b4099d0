# shellcheck shell=sh
PATH=$(printf '%s\n' "$PATH" | tr : '\n' | grep -Fxv "$CONDA_PREFIX/opt/weft/bin" | paste -sd : -)
