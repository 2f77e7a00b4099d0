if(NOT WEFT_FORTRAN)
    add_test(NAME fortran/all COMMAND sh -c "echo 'Skipped: this build has no Fortran' && exit 77")
    set_tests_properties(fortran/all PROPERTIES SKIP_RETURN_CODE 77)
    return()
endif()

# Callbacks have the standard's arguments, and the reals that are compared are whole numbers.
add_compile_options(
    "$<$<COMPILE_LANGUAGE:Fortran>:-O2;-Wno-unused-dummy-argument;-Wno-unused-parameter;-Wno-compare-reals>")

# CMake does not see that these use the modules, which change when mpif.h does.
file(GLOB sources *.f *.f90)
set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/include/mpif.h)

add_library(fortran_checks STATIC checks.f90)
target_link_libraries(fortran_checks weft_fortran)

function(weft_fortran_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} fortran_checks)
    weft_ranks_test(${name} RANKS 3 SHARED_MEMORY)
endfunction()

weft_fortran_program(with_mpif with_mpif.f)
weft_fortran_program(with_mpi with_mpi.f90)
weft_fortran_program(with_f08 with_f08.f90)
weft_fortran_program(with_c with_c.f90 c_side.c)
weft_fortran_program(objects objects.f90)
weft_fortran_program(spawning spawning.f90)
weft_fortran_program(bad_files bad_files.f90)
weft_fortran_program(sections sections.f90)
weft_ranks_test(sections RANKS 2 WITH WEFT_EAGER_LIMIT=0)
weft_ranks_test(sections RANKS 1 VALGRIND)
weft_script_test(compiling)
