# BUILD/stand-in/libcuda.so.1. What links `stand_in` finds it before any other driver.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(stand_in SHARED ${sources})
set_target_properties(stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${WEFT_STAND_IN_FOLDER})
target_include_directories(stand_in SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(stand_in PRIVATE emulated_kernels Threads::Threads)
target_link_options(stand_in PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    INTERFACE LINKER:--disable-new-dtags)

# What links `cuda_driver` runs on the stand-in or, with WEFT_REAL_GPU, on the machine's driver.
add_library(cuda_driver INTERFACE)
if(WEFT_REAL_GPU)
    # A flag, where a target would also put the stand-in on the program's search path.
    target_link_libraries(cuda_driver INTERFACE -L${WEFT_STAND_IN_FOLDER} -lcuda)
    target_include_directories(cuda_driver SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
    add_dependencies(cuda_driver stand_in)
else()
    target_link_libraries(cuda_driver INTERFACE stand_in)
endif()

add_library(stand_in_management SHARED management/nvml.c)
set_target_properties(stand_in_management PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${WEFT_STAND_IN_FOLDER})
add_dependencies(stand_in stand_in_management)
