#compdef mpirun mpiexec mpirun.weft mpiexec.weft weft-info
# Zsh completion for Weft's mpirun, mpiexec and weft-info. The flags come from their --help.

local -a lines specs match mbegin mend
local index name value action values help

lines=("${(@f)$(_call_program flags "$words[1]" --help 2>/dev/null)}")
for ((index = 1; index < $#lines; index++)); do
    [[ $lines[index] == (#b)'  '((-[^\ ,]##,\ )#-[^\ ,]##)(| *) ]] || continue
    values=
    for value in ${=match[3]}; do
        case $value in
        FILE | PATH) action=_files ;;
        FOLDER) action='_files -/' ;;
        NAME | 'NAME[=VALUE]') action='_parameters -g "*export*"' ;;
        *'|'*) action="(${(j: :)${(@M)${(@s:|:)value}:#[a-z0-9]##}})" ;;
        *) action=' ' ;;
        esac
        values+=":${value//:/\\:}:$action"
    done
    help=${${lines[index + 1]## #}//\]/\\]}
    for name in ${(s:, :)match[1]}; do
        specs+=("*${name}[$help]$values")
    done
done

[[ $service == weft-info ]] || specs+=('(-)1:program:_command_names -e' '*::argument:_default')
_arguments $specs
