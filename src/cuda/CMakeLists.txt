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

# Native code for each generation of cards that this nvcc knows, and PTX for those to come.
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
string(REGEX MATCHALL "sm_(75|80|90|100|120)" cards "${known}")
string(JOIN "," codes ${cards} compute_75)
set(WEFT_GPU_TARGETS --gpu-architecture=compute_75 --gpu-code=${codes} CACHE INTERNAL "")

# Compiles a CUDA file into `target` as the array `name`, which cuModuleLoadData takes. nvcc's
# intermediate files, the PTX among them, stay in a folder of that name.
function(weft_embed_kernels target name source)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(MAKE_DIRECTORY ${folder})
    add_custom_command(OUTPUT ${folder}/image.c
        COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 --fmad=false --ftz=false
                -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include ${WEFT_GPU_TARGETS}
                --fatbin -Xfatbin=-compress-all --keep -MD -MF image.d -MT ${folder}/image.c
                -o image.fatbin ${CMAKE_CURRENT_SOURCE_DIR}/${source}
        COMMAND ${CUDAToolkit_BIN_DIR}/bin2c --const --type longlong --name ${name} image.fatbin
                > image.c
        WORKING_DIRECTORY ${folder} DEPENDS ${source} DEPFILE ${folder}/image.d VERBATIM)
    target_sources(${target} PRIVATE ${folder}/image.c)
endfunction()

weft_embed_kernels(weft_cuda weft_kernels_image kernels.cu)
