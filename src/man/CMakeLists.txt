set(pages ${PROJECT_BINARY_DIR}/share/man)
set(generators ${PROJECT_SOURCE_DIR}/src/api/generate:${PROJECT_SOURCE_DIR}/src/fortran/generate)
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS *.py *.txt ../api/*.py ../api/*.txt ../fortran/*.py
     ${PROJECT_SOURCE_DIR}/docs/reference/*.md)
add_custom_command(OUTPUT ${pages}/man1/mpirun.1
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${generators}
            ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate ${PROJECT_VERSION} ${pages}
    DEPENDS ${inputs} VERBATIM)
add_custom_target(weft_man ALL DEPENDS ${pages}/man1/mpirun.1)
install(DIRECTORY ${pages} DESTINATION share MESSAGE_NEVER)
