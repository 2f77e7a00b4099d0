add_executable(weft-info main.c facts.c json.c text.c)
target_link_libraries(weft-info weft_transport)
target_include_directories(weft-info SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_compile_definitions(weft-info PRIVATE
    CUDA_RELEASE="${CUDAToolkit_VERSION}" GPU_CODE="${WEFT_GPU_TARGETS}"
    FORTRAN_COMPILER="$<${WEFT_FORTRAN}:${CMAKE_Fortran_COMPILER_ID} ${CMAKE_Fortran_COMPILER_VERSION}>")
set_target_properties(weft-info PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS weft-info DESTINATION bin)
