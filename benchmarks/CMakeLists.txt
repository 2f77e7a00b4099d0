# benchmarks/compare compiles these itself, once for each MPI library. They are built here so that
# the compiler's warnings and the linters cover them.
file(GLOB sources CONFIGURE_DEPENDS program/*.c)
add_executable(measure ${sources})
target_link_libraries(measure mpi_abi m)

add_executable(start_up start_up.c)
target_link_libraries(start_up mpi_abi)

add_library(one_session MODULE one_session.c)

weft_script_test(report)

if(WEFT_CUDA)
    file(GLOB sources CONFIGURE_DEPENDS gpu/*.c)
    list(FILTER sources EXCLUDE REGEX "/trial\\.c$")
    add_executable(gpu_bench ${sources})
    weft_embed_kernels(gpu_bench bench_kernels_image gpu/kernels.cu)
    target_link_libraries(gpu_bench mpi_abi cuda_driver)

    add_executable(gpu_trial gpu/trial.c)
    target_link_libraries(gpu_trial cuda_driver)
    add_dependencies(gpu_programs gpu_bench gpu_trial)
endif()
weft_gpu_test(STAND_IN NAME benchmarks/gpu
              COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_gpu.py)
get_test_property(benchmarks/report ENVIRONMENT environment)
set_tests_properties(benchmarks/gpu PROPERTIES TIMEOUT 300
                     ENVIRONMENT "${environment};LD_LIBRARY_PATH=${WEFT_STAND_IN_FOLDER}")
