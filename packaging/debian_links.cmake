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
endforeach()
link(bin/weft-info /usr/bin/weft-info)
link(share/modulefiles/weft /usr/share/modules/modulefiles/weft)
link(share/doc/weft /usr/share/doc/weft)
