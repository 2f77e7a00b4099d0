set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# A short message crosses four folders; link-time optimisation makes that one function.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)

# A fused multiply-add would make a reduction's bits depend on the processor.
add_compile_options(-ffp-contract=off -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
# Otherwise gcc merges the files' copies of an inline function, and then stops inlining it.
add_compile_options($<$<AND:$<CONFIG:Release>,$<COMPILE_LANG_AND_ID:C,GNU>>:-fno-ipa-icf>)
add_compile_definitions(WEFT_WITH_CUDA=${WEFT_CUDA})
if(WEFT_WERROR)
    add_compile_options(-Werror)
endif()

# Makes the library weft_FOLDER from that folder's sources and the libraries that follow.
function(weft_folder folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(weft_${folder} STATIC ${sources})
    target_include_directories(weft_${folder} PUBLIC . ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(weft_${folder} PUBLIC ${ARGN})
    set(archives ${archives} $<TARGET_FILE:weft_${folder}> PARENT_SCOPE)
endfunction()

weft_folder(base Threads::Threads ${CMAKE_DL_LIBS})
weft_folder(object weft_base)
weft_folder(datatype weft_object)
weft_folder(op weft_datatype)
# Their loops gain nothing from being inlined, and would be compiled again at every link.
set_target_properties(weft_datatype weft_op PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
weft_folder(runtime weft_object PkgConfig::PMIX PkgConfig::HWLOC)
add_subdirectory(cuda)
list(APPEND archives $<TARGET_FILE:weft_cuda>)
weft_folder(buffer weft_cuda)
weft_folder(transport weft_buffer weft_runtime ${CMAKE_DL_LIBS})
# UCX is loaded when a job needs it, so the build takes only its headers.
target_include_directories(weft_transport SYSTEM PRIVATE ${UCX_INCLUDE_DIRS}
                           ${CUDAToolkit_INCLUDE_DIRS})
weft_folder(engine weft_transport m)
weft_folder(p2p weft_engine)
weft_folder(diag weft_p2p)
# libdw is loaded when a report needs it, so the build takes only its headers.
target_include_directories(weft_diag SYSTEM PRIVATE ${LIBDW_INCLUDE_DIRS})
weft_folder(coll weft_p2p)
weft_folder(comm weft_coll weft_diag)
weft_folder(io weft_comm)
weft_folder(rma weft_comm)
weft_folder(check weft_rma)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB_RECURSE generator CONFIGURE_DEPENDS api/*.py api/*.txt)
add_custom_command(OUTPUT ${generated}/api/entries.c ${generated}/api/work.h
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/api/generate --into ${generated}/api
    DEPENDS ${generator} VERBATIM)
add_custom_target(weft_generated DEPENDS ${generated}/api/work.h)

file(GLOB_RECURSE api CONFIGURE_DEPENDS api/*.c)
# The library of each ABI is these objects and its own entry points.
add_library(weft_api OBJECT ${api})
add_dependencies(weft_api weft_generated)
target_include_directories(weft_api PUBLIC ${generated})
target_link_libraries(weft_api PUBLIC weft_io weft_rma weft_check)

add_library(mpi_abi SHARED ${generated}/api/entries.c)
target_include_directories(mpi_abi PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(mpi_abi PRIVATE weft_api)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1 BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS mpi_abi DESTINATION lib)
# MPICH's handles are ints, which Weft passes on as the low halves of pointers.
if(CMAKE_C_BYTE_ORDER STREQUAL LITTLE_ENDIAN)
    add_subdirectory(mpich)
endif()

# GCC copies a structure 16 bytes at a time. Such a load cannot be served from two recent stores, so
# it waits for all earlier ones, and one of those is a message on its way to another core.
include(CheckCCompilerFlag)
set(word_moves -mtune-ctrl=^sse_unaligned_load_optimal,^sse_unaligned_store_optimal)
check_c_compiler_flag(${word_moves} WEFT_HAS_WORD_MOVES)
if(WEFT_HAS_WORD_MOVES AND CMAKE_BUILD_TYPE STREQUAL Release)
    foreach(target weft_base weft_object weft_buffer weft_transport weft_engine weft_p2p weft_coll
                   weft_rma weft_api mpi_abi mpich)
        target_compile_options(${target} PRIVATE ${word_moves} -fno-tree-slp-vectorize)
    endforeach()
endif()

# The static library is those same objects, linked into one of machine code whose inner names are
# local. So it suits any compiler, and its names clash with no program's.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/weft.o)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set(to_machine_code -flto=auto -flinker-output=nolto-rel)
else()
    set(to_machine_code $<$<CONFIG:Release>:-flto>)
endif()
# By this name diag/call_site.c tells Weft's code from the program's that it is linked into.
foreach(section .text .text.hot .text.unlikely .text.unlikely.)
    list(APPEND mark_own_code --rename-section ${section}=weft_text)
endforeach()
add_custom_command(OUTPUT ${whole}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${to_machine_code} -o ${whole}
            $<TARGET_OBJECTS:mpi_abi> $<TARGET_OBJECTS:weft_api>
            -Wl,--start-group ${archives} -Wl,--end-group
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${mark_own_code} ${whole}
    DEPENDS mpi_abi COMMAND_EXPAND_LISTS VERBATIM)
add_library(mpi_abi_static STATIC ${whole})
set_target_properties(mpi_abi_static PROPERTIES OUTPUT_NAME mpi_abi LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS mpi_abi_static DESTINATION lib)
# What a program needs besides, if it links the static library.
string(JOIN " " private_flags ${PMIX_LDFLAGS} ${HWLOC_LDFLAGS} -ldl -lm -lpthread)
set(private_flags ${private_flags} PARENT_SCOPE)

# The bindings are thousands of functions that only pass their arguments on, and that no header
# declares.
set(fortran_binding_options -O1 -foptimize-sibling-calls -Wno-missing-prototypes)
if(TARGET mpich)
    add_subdirectory(mpich/fortran)
endif()
if(WEFT_FORTRAN)
    add_subdirectory(fortran)
endif()
add_subdirectory(audit)
add_subdirectory(launcher)
add_subdirectory(info)
add_subdirectory(wrappers)
add_subdirectory(man)
