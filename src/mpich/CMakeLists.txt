set(made ${generated}/mpich/constants.h ${generated}/mpich/entries.h ${generated}/mpich/entries.c)
file(GLOB_RECURSE generator CONFIGURE_DEPENDS generate/*.py *.txt ../api/*.py ../api/*.txt)
add_custom_command(OUTPUT ${made}
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/src/api/generate
            ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate ${generated}/mpich
    DEPENDS ${generator} VERBATIM)
add_custom_target(weft_mpich_generated DEPENDS ${made})
add_dependencies(weft_generated weft_mpich_generated)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(mpich SHARED ${sources} ${generated}/mpich/entries.c)
add_dependencies(mpich weft_generated)
target_link_libraries(mpich PRIVATE weft_api)

# Builds and installs TARGET as libNAME.so.12, with a link of Debian's name for it. There is no
# libNAME.so, since programs are built for the standard ABI.
function(weft_mpich_library target name debian_name)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.12
                          BUILD_WITH_INSTALL_RPATH ON)
    set(link ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${debian_name}.so.12)
    file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
    file(CREATE_LINK lib${name}.so.12 ${link} SYMBOLIC)
    install(TARGETS ${target} DESTINATION lib)
    install(FILES ${link} DESTINATION lib)
endfunction()

weft_mpich_library(mpich mpi mpich)
