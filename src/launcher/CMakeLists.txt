file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(weft_launcher STATIC ${sources})
target_link_libraries(weft_launcher PUBLIC weft_diag PkgConfig::PMIX PkgConfig::HWLOC util)
add_executable(mpirun main.c)
target_link_libraries(mpirun weft_launcher)
add_dependencies(mpirun weft_audit)
# Otherwise CMake pads the path with an empty entry, and the loader searches the working folder.
set_target_properties(mpirun PROPERTIES BUILD_WITH_INSTALL_RPATH ON)

set(mpiexec ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mpiexec)
add_custom_command(TARGET mpirun POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink mpirun ${mpiexec} VERBATIM)

install(TARGETS mpirun DESTINATION bin)
install(FILES ${mpiexec} DESTINATION bin)
