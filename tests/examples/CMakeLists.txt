add_executable(heat ${PROJECT_SOURCE_DIR}/examples/heat.c)
target_link_libraries(heat mpi_abi m)
weft_script_test(heat)
