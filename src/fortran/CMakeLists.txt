set(headers ${PROJECT_BINARY_DIR}/include)
set(modules weft_mpi_types.f90 mpi.f90 mpi_f08.f90)
set(bindings mpi_names.c pmpi_names.c)
list(TRANSFORM modules PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
list(TRANSFORM bindings PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)

file(GLOB_RECURSE generator CONFIGURE_DEPENDS generate/*.py ../api/*.py ../api/*.txt)
add_custom_command(OUTPUT ${modules} ${bindings} ${headers}/mpif.h
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/src/api/generate
            ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate
            ${CMAKE_CURRENT_BINARY_DIR} ${headers}
    DEPENDS ${generator} VERBATIM)

# This header must be the Fortran compiler's own, and the others beside it must not be seen.
find_file(WEFT_FORTRAN_DESCRIPTORS ISO_Fortran_binding.h REQUIRED
    HINTS ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES}
    PATH_SUFFIXES include ../include/flang NO_CMAKE_FIND_ROOT_PATH)
configure_file(${WEFT_FORTRAN_DESCRIPTORS} compiler/ISO_Fortran_binding.h COPYONLY)

# The options so far are C's.
get_directory_property(c_options COMPILE_OPTIONS)
list(JOIN c_options "$<SEMICOLON>" c_options)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C>:${c_options}>")
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
set_source_files_properties(${bindings} PROPERTIES COMPILE_OPTIONS "${fortran_binding_options}")

file(GLOB sources CONFIGURE_DEPENDS *.c *.f90 standard/*.c)
add_library(weft_fortran_objects OBJECT ${sources} ${modules} ${bindings})
target_include_directories(weft_fortran_objects PRIVATE .. standard ${PROJECT_SOURCE_DIR}/include)
target_include_directories(weft_fortran_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/compiler)
set_target_properties(weft_fortran_objects PROPERTIES Fortran_MODULE_DIRECTORY ${headers})

add_library(weft_fortran SHARED $<TARGET_OBJECTS:weft_fortran_objects>)
target_link_libraries(weft_fortran PUBLIC mpi_abi)
target_include_directories(weft_fortran INTERFACE $<BUILD_INTERFACE:${headers}>)
set_target_properties(weft_fortran PROPERTIES SOVERSION 0 INSTALL_RPATH $ORIGIN
                      BUILD_WITH_INSTALL_RPATH ON)

add_library(weft_fortran_static STATIC $<TARGET_OBJECTS:weft_fortran_objects>)
set_target_properties(weft_fortran_static PROPERTIES OUTPUT_NAME weft_fortran
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_custom_command(TARGET weft_fortran_static POST_BUILD
    COMMAND ${CMAKE_OBJCOPY} ${mark_own_code} $<TARGET_FILE:weft_fortran_static> VERBATIM)

install(TARGETS weft_fortran weft_fortran_static DESTINATION lib)
install(FILES ${headers}/mpif.h ${headers}/weft_mpi_types.mod ${headers}/mpi.mod
              ${headers}/mpi_f08.mod DESTINATION include)
