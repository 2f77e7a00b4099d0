cmake_minimum_required(VERSION 3.20)
project(Weft VERSION 0.1.0 LANGUAGES C DESCRIPTION "A GPU-aware MPI library on the standard ABI")

option(WEFT_TESTS "Build the tests, which need Check" OFF)
option(WEFT_WERROR "Treat the compiler's warnings in src as errors" OFF)
option(WEFT_CUDA "Take CUDA device buffers, if nvcc is found" ON)
option(WEFT_FORTRAN "Build the Fortran bindings, if a compiler is found" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE WEFT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra)

find_package(PkgConfig)
find_package(Threads REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(missing)
macro(weft_require prefix module)
    if(PKG_CONFIG_FOUND)
        pkg_check_modules(${prefix} IMPORTED_TARGET ${module})
    endif()
    if(NOT ${prefix}_FOUND)
        list(APPEND missing ${module})
    endif()
endmacro()
weft_require(PMIX pmix>=4)
weft_require(HWLOC hwloc>=2.1)
weft_require(UCX ucx>=1.13)
weft_require(LIBDW libdw)
# Someone who has only run `pip install` sees this too.
if(missing)
    list(JOIN missing ", " missing)
    message(FATAL_ERROR "To be built, Weft needs pkg-config and the headers of ${missing}. Install "
            "them in one of these ways, or name their folders in PKG_CONFIG_PATH:\n"
            "  apt-get install pkg-config libpmix-dev libhwloc-dev libucx-dev libdw-dev\n"
            "  dnf install pkgconf pmix-devel hwloc-devel ucx-devel elfutils-devel\n"
            "  conda install -c conda-forge pkg-config libpmix-devel libhwloc ucx elfutils\n"
            "A wheel that scripts/wheel has built needs none of them.")
endif()

# From here on, WEFT_CUDA is 1 or 0. The cache keeps the wish, so a later run looks for nvcc again.
if(WEFT_CUDA)
    find_package(CUDAToolkit 12 QUIET)
endif()
if(WEFT_CUDA AND CUDAToolkit_FOUND)
    set(WEFT_CUDA 1)
    message(STATUS "Device buffers are supported, with ${CUDAToolkit_NVCC_EXECUTABLE}")
else()
    set(WEFT_CUDA 0)
    message(NOTICE "Weft will take no CUDA device buffers, and its GPU tests will be skipped. To have "
                   "them, put the nvcc of CUDA 12 or later on PATH (or set CUDAToolkit_ROOT) and "
                   "configure with -DWEFT_CUDA=ON.")
endif()

# The same goes for WEFT_FORTRAN.
if(WEFT_FORTRAN)
    include(CheckLanguage)
    check_language(Fortran)
endif()
if(WEFT_FORTRAN AND CMAKE_Fortran_COMPILER)
    set(WEFT_FORTRAN 1)
    enable_language(Fortran)
else()
    set(WEFT_FORTRAN 0)
    unset(CMAKE_Fortran_COMPILER CACHE)
    message(NOTICE "Weft will have no Fortran bindings, and their tests will be skipped. To have "
                   "them, install gfortran (or set FC) and configure with -DWEFT_FORTRAN=ON.")
endif()

# The build folder is laid out like an installation, so its mpicc and mpirun work in place.
configure_file(include/mpi.h include/mpi.h @ONLY)
configure_file(include/mpi-ext.h.in include/mpi-ext.h @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/include/mpi.h ${PROJECT_BINARY_DIR}/include/mpi-ext.h
        DESTINATION include)

add_subdirectory(src)
add_subdirectory(packaging)

if(WEFT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
