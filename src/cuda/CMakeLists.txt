add_library(weft_cuda STATIC)
target_link_libraries(weft_cuda PUBLIC weft_op ${CMAKE_DL_LIBS})
if(NOT WEFT_CUDA)
    target_sources(weft_cuda PRIVATE absent.c)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/absent\\.c$")
target_sources(weft_cuda PRIVATE ${sources})
# The driver is the application's, so the build takes only the toolkit's headers.
target_include_directories(weft_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
