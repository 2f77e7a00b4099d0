# shellcheck shell=sh
PATH=$(printf '%s\n' "$PATH" | tr : '\n' | grep -Fxv "$CONDA_PREFIX/opt/weft/bin" | paste -sd : -)
if [ -n "${LDFLAGS:-}" ]; then
    LDFLAGS=${LDFLAGS#"-L$CONDA_PREFIX/opt/weft/lib -Wl,-rpath,$CONDA_PREFIX/opt/weft/lib "}
fi
