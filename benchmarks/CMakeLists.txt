# benchmarks/compare compiles these itself, once for each MPI library. They are built here so that
# the compiler's warnings and the linters cover them.
file(GLOB sources CONFIGURE_DEPENDS program/*.c)
add_executable(measure ${sources})
target_link_libraries(measure mpi_abi m)

add_executable(start_up start_up.c)
target_link_libraries(start_up mpi_abi)

weft_script_test(report)

if(WEFT_CUDA)
    file(GLOB sources CONFIGURE_DEPENDS gpu/*.c)
    add_executable(gpu_ratios ${sources})
    weft_embed_kernels(gpu_ratios gathers_image gpu/gathers.cu)
    target_link_libraries(gpu_ratios mpi_abi cuda_driver)
endif()
# A rehearsal, in which the program checks its data.
weft_gpu_test(NAME benchmarks/gpu STAND_IN
              COMMAND ${PROJECT_BINARY_DIR}/bin/mpirun --timeout 120 -n 3 $<TARGET_FILE:gpu_ratios>)
