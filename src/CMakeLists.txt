set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# A short message crosses four folders; link-time optimisation makes that one function.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

# A fused multiply-add would make a reduction's bits depend on the processor.
add_compile_options(-ffp-contract=off -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
if(WEFT_WERROR)
    add_compile_options(-Werror)
endif()

# Makes the library weft_FOLDER from that folder's sources and the libraries that follow.
function(weft_folder folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    if(NOT sources)
        return()
    endif()
    add_library(weft_${folder} STATIC ${sources})
    target_include_directories(weft_${folder} PUBLIC . ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(weft_${folder} PUBLIC ${ARGN})
endfunction()

weft_folder(core Threads::Threads)
weft_folder(datatype weft_core)
weft_folder(op weft_datatype)

add_subdirectory(launcher)
add_subdirectory(wrappers)
