# The bindings of mpif.h and the module mpi are all C, so this needs no Fortran compiler.
set(folder ${generated}/mpich/fortran)
set(bindings ${folder}/mpi_names.c ${folder}/pmpi_names.c)
set(src ${PROJECT_SOURCE_DIR}/src)

file(GLOB_RECURSE generator CONFIGURE_DEPENDS ../*.py ../constants.txt ${src}/fortran/*.py
     ${src}/api/*.py ${src}/api/*.txt)
add_custom_command(OUTPUT ${folder}/mpi.h ${folder}/names.ld ${bindings}
    COMMAND ${CMAKE_COMMAND} -E env
            PYTHONPATH=${src}/api/generate:${src}/fortran/generate:${src}/mpich/generate
            ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate ${folder}
    DEPENDS ${generator} ${PROJECT_SOURCE_DIR}/include/mpi.h VERBATIM)
add_custom_target(weft_mpifort_generated DEPENDS ${folder}/mpi.h)
add_dependencies(weft_generated weft_mpifort_generated)

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
set_source_files_properties(${bindings} PROPERTIES COMPILE_OPTIONS "${fortran_binding_options}")

add_library(mpifort_mpich SHARED common_blocks.c extras.c ${bindings} ${src}/fortran/binding.c
            ${src}/fortran/callbacks.c ${src}/fortran/predefined_callbacks.c)
add_dependencies(mpifort_mpich weft_mpifort_generated)
target_include_directories(mpifort_mpich PRIVATE . ${src})
target_include_directories(mpifort_mpich SYSTEM PRIVATE ${folder})
target_link_libraries(mpifort_mpich PRIVATE mpich ${folder}/names.ld)
set_target_properties(mpifort_mpich PROPERTIES INSTALL_RPATH $ORIGIN)
weft_mpich_library(mpifort_mpich mpifort mpichfort)
