add_executable(heat ${PROJECT_SOURCE_DIR}/examples/heat.c)
target_link_libraries(heat mpi_abi m)
weft_script_test(heat)

weft_gpu_test(NAME examples/heat_cuda
              COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_heat_cuda.py)
get_test_property(examples/heat ENVIRONMENT environment)
set_tests_properties(examples/heat_cuda PROPERTIES TIMEOUT 300
                     ENVIRONMENT "${environment};NVCC=${CUDAToolkit_NVCC_EXECUTABLE}")
if(NOT WEFT_CUDA)
    return()
endif()

# heat.cu as C++, with its launch rewritten as a call.
enable_language(CXX)
set(original ${PROJECT_SOURCE_DIR}/examples/heat.cu)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
file(READ ${original} text)
string(REGEX REPLACE "([a-z_]+)<<<([^>]*)>>>\\(" "emulate_launch(\\1, \\2, " text "${text}")
file(GENERATE OUTPUT heat_emulated_text.h CONTENT "${text}")
add_executable(heat_emulated heat_emulated.cpp)
set_target_properties(heat_emulated PROPERTIES CXX_STANDARD 17)
target_include_directories(heat_emulated PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(heat_emulated mpi_abi cuda_driver)
add_dependencies(gpu_programs heat heat_emulated)
# Whatever sanitizer the library has must be linked to the program too.
separate_arguments(c_flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
target_link_options(heat_emulated PRIVATE ${c_flags})
