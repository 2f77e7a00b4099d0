add_library(scratch_files OBJECT scratch_files.c)
target_include_directories(scratch_files PRIVATE ${PROJECT_SOURCE_DIR}/include)
foreach(program views pieces file_costs files disk_errors bad_arguments clients background_io)
    weft_ranks_program(${program})
    target_link_libraries(${program} scratch_files)
endforeach()

weft_ranks_test(views RANKS 5)
weft_cores_test(views 3)
weft_ranks_test(pieces RANKS 5)
weft_ranks_test(file_costs RANKS 7)
weft_ranks_test(file_costs RANKS 128 SHARED_MEMORY WITH WEFT_PROGRESS=off
                CASES each_rank_writes_its_own_record_however_far_apart)
weft_ranks_test(files RANKS 1 3)
weft_ranks_test(files RANKS 3 WITH WEFT_PROGRESS=off CASES the_shared_pointer_needs_no_other_rank)
weft_ranks_test(background_io RANKS 1 3)
weft_ranks_test(disk_errors RANKS 3)
weft_ranks_test(bad_arguments RANKS 3)
weft_ranks_test(bad_arguments RANKS 3 SHARED_MEMORY WITH WEFT_CHECK=1)
weft_ranks_test(clients RANKS 3 SHARED_MEMORY)
weft_ranks_test(clients RANKS 3 WITH WEFT_PROGRESS=off
                CASES the_shared_pointer_is_where_the_model_has_it)
weft_script_test(fuse)
weft_script_test(hosts)
set_tests_properties(io/fuse io/hosts PROPERTIES SKIP_RETURN_CODE 77)

# For packaging/test_abi.py, which compiles it again. Here it meets the warnings and the linters.
weft_mpi_program(interchange)

# What test_nfs.py runs. `scripts/soak guest` builds it.
add_custom_target(nfs_programs)
add_dependencies(nfs_programs views files clients)

if(WEFT_CUDA)
    weft_ranks_program(device_files)
    target_link_libraries(device_files scratch_files gpu_support cuda_driver)
    add_dependencies(nfs_programs device_files)
endif()
weft_ranks_test(device_files GPU RANKS 3)
