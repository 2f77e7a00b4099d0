# shellcheck shell=bash
# Bash completion for Weft's mpirun, mpiexec and weft-info. The flags come from their --help.

# Fills the caller's `flags`, and its `values` with the words that follow each, such as "NAME VALUE".
_weft_read_flags() {
    local line names name
    while IFS= read -r line; do
        [[ $line =~ ^\ \ ((-[^ ,]+,\ )*-[^ ,]+)\ ?(.*) ]] || continue
        IFS=', ' read -ra names <<<"${BASH_REMATCH[1]}"
        for name in "${names[@]}"; do
            flags+=("$name")
            values[${name/#--/-}]=${BASH_REMATCH[3]}
        done
    done < <("$1" --help 2>/dev/null </dev/null)
}

_weft_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

_weft_offer_paths() {
    compopt -o filenames 2>/dev/null
    _weft_offer "$@"
}

# _weft_offer_value PLACEHOLDER WORD
_weft_offer_value() {
    case $1 in
    FILE | PATH) _weft_offer_paths -f -- "$2" ;;
    FOLDER) _weft_offer_paths -d -- "$2" ;;
    NAME | 'NAME[=VALUE]') _weft_offer -e -- "$2" ;;
    *'|'*) _weft_offer -W "$(tr '|' '\n' <<<"$1" | grep -x '[a-z0-9]*')" -- "$2" ;;
    esac
}

_weft_complete() {
    local word words flags=() awaited=() has_program=false
    local -A values=()
    COMPREPLY=()
    _weft_read_flags "${1/#\~\//$HOME/}"

    # COMP_WORDS is also split at each : and =. The x keeps a last word that is still empty.
    # shellcheck disable=SC2162  # A backslash keeps a blank inside its word.
    read -a words <<<"${COMP_LINE:0:COMP_POINT}x"
    for word in "${words[@]:1:${#words[@]}-2}"; do
        if ((${#awaited[@]} > 0)); then
            awaited=("${awaited[@]:1}")
        elif [[ $word == : ]]; then
            has_program=false
        elif [[ $word != -* ]]; then
            has_program=true
        elif ! $has_program; then
            read -ra awaited <<<"${values[${word/#--/-}]-}"
        fi
    done

    word=${words[-1]%x}
    if ((${#awaited[@]} > 0)); then
        _weft_offer_value "${awaited[0]}" "$2"
    elif $has_program; then
        compopt -o default 2>/dev/null
    elif [[ $word == -*=* ]]; then
        word=${word%%=*}
        _weft_offer_value "${values[${word/#--/-}]-}" "$2"
    elif [[ $word == -* || $1 == *weft-info ]]; then
        _weft_offer -W "${flags[*]}" -- "$2"
    else
        _weft_offer_paths -c -- "$2"
    fi
}

complete -F _weft_complete mpirun mpiexec mpirun.weft mpiexec.weft weft-info
