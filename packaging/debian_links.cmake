# Links the .deb's programs and module file to where Debian looks for them. As is the custom there,
# a name that every MPI has gets a suffix.
function(link target name)
    get_filename_component(folder ${CPACK_TEMPORARY_DIRECTORY}${name} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${CPACK_PACKAGING_INSTALL_PREFIX}/${target}
         ${CPACK_TEMPORARY_DIRECTORY}${name} SYMBOLIC)
endfunction()

set(bin ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/bin)
file(GLOB programs RELATIVE ${bin} ${bin}/mpi*)
foreach(program ${programs})
    link(bin/${program} /usr/bin/${program}.weft)
    link(share/man/man1/${program}.1 /usr/share/man/man1/${program}.weft.1)
endforeach()
link(bin/weft-info /usr/bin/weft-info)
link(share/man/man1/weft-info.1 /usr/share/man/man1/weft-info.1)
foreach(command mpirun.weft mpiexec.weft weft-info)
    link(share/bash-completion/completions/mpirun /usr/share/bash-completion/completions/${command})
endforeach()
link(share/zsh/site-functions/_weft /usr/share/zsh/vendor-completions/_weft)
link(share/modulefiles/weft /usr/share/modules/modulefiles/weft)
link(share/doc/weft /usr/share/doc/weft)
