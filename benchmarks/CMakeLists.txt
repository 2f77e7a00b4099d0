# benchmarks/compare compiles these itself, once for each MPI library. They are built here so that
# the compiler's warnings and the linters cover them.
file(GLOB sources CONFIGURE_DEPENDS program/*.c)
add_executable(measure ${sources})
target_link_libraries(measure mpi_abi m)

add_executable(start_up start_up.c)
target_link_libraries(start_up mpi_abi)

if(WEFT_CUDA)
    file(GLOB sources CONFIGURE_DEPENDS gpu/*.c)
    add_executable(gpu_ratios ${sources})
    weft_embed_kernels(gpu_ratios gathers_image gpu/gathers.cu)
    target_link_libraries(gpu_ratios mpi_abi CUDA::cuda_driver)
endif()
