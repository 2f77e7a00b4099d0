set(WEFT_DEFAULT_CC cc CACHE STRING "The compiler that mpicc runs")
set(WEFT_DEFAULT_CXX c++ CACHE STRING "The compiler that mpicxx runs")
set(WEFT_DEFAULT_FC "" CACHE STRING "The compiler that mpifort runs, if not the one found here")

# Makes a wrapper in bin for each further name. It runs the compiler in the environment's
# `variable`, or else `default`, which is in Debian's `package`, and it links `libraries`.
function(weft_wrappers language variable default package libraries)
    foreach(name ${ARGN})
        set(wrapper ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
        configure_file(wrapper.sh.in ${wrapper} @ONLY FILE_PERMISSIONS
            OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
        install(PROGRAMS ${wrapper} DESTINATION bin)
    endforeach()
endfunction()

weft_wrappers(C WEFT_CC "${WEFT_DEFAULT_CC}" gcc mpi_abi mpicc)
weft_wrappers(C++ WEFT_CXX "${WEFT_DEFAULT_CXX}" g++ mpi_abi mpicxx mpic++)

# Without Fortran its wrappers only say so. Were they absent, a build might take another MPI's.
if(WEFT_FORTRAN)
    set(libraries "weft_fortran mpi_abi")
    execute_process(COMMAND ${CMAKE_Fortran_COMPILER} --version OUTPUT_VARIABLE version)
    string(REGEX MATCH "[^\n']+" modules_built_by "${version}")
    # CMake finds gfortran as /usr/bin/f95, which another machine may not have.
    find_program(WEFT_GFORTRAN gfortran)
    get_filename_component(usual "${WEFT_GFORTRAN}" REALPATH)
    get_filename_component(found ${CMAKE_Fortran_COMPILER} REALPATH)
    if(NOT WEFT_DEFAULT_FC AND found STREQUAL usual)
        set(WEFT_DEFAULT_FC gfortran)
    elseif(NOT WEFT_DEFAULT_FC)
        set(WEFT_DEFAULT_FC ${CMAKE_Fortran_COMPILER})
    endif()
endif()
weft_wrappers(Fortran WEFT_FC "${WEFT_DEFAULT_FC}" gfortran "${libraries}" mpifort mpif90 mpif77)
