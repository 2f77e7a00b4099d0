add_executable(weft-info main.c)
target_link_libraries(weft-info weft_transport)
target_include_directories(weft-info SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
string(REGEX REPLACE ".*=" "" gpu_code "${WEFT_GPU_TARGETS}")
target_compile_definitions(weft-info PRIVATE
    CUDA_RELEASE="${CUDAToolkit_VERSION}" GPU_CODE="${gpu_code}"
    FORTRAN_COMPILER="$<${WEFT_FORTRAN}:${CMAKE_Fortran_COMPILER_ID} ${CMAKE_Fortran_COMPILER_VERSION}>")
set_target_properties(weft-info PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS weft-info DESTINATION bin)
