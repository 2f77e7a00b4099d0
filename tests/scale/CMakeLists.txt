# The library itself is linked in. The linker takes nothing from an archive that is defined here.
set(choices ${PROJECT_SOURCE_DIR}/src/coll/reductions.c)
set_source_files_properties(${choices} PROPERTIES
                            COMPILE_DEFINITIONS weft_allreduce_numbers=real_allreduce_numbers)
set(entries ${PROJECT_BINARY_DIR}/src/generated/api/entries.c)
set_source_files_properties(${entries} PROPERTIES GENERATED ON)
add_executable(first_host first_host.c other_hosts.c links.c ranks.c ${choices} ${entries})
target_compile_definitions(first_host PRIVATE WEFT_WITH_CUDA=${WEFT_CUDA})
target_include_directories(first_host SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_link_libraries(first_host weft_api)

# The sanitizers keep freed memory.
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    weft_script_test(memory)
endif()
