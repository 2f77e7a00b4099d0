cmake_minimum_required(VERSION 3.20)
project(Weft VERSION 0.1.0 LANGUAGES C)

option(WEFT_TESTS "Build the tests, which need Check" OFF)
option(WEFT_WERROR "Treat the compiler's warnings in src as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE WEFT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET pmix>=4)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(UCX REQUIRED ucx>=1.13)

# The build folder is laid out like an installation, so its mpicc and mpirun work in place.
configure_file(include/mpi.h include/mpi.h COPYONLY)
install(FILES include/mpi.h DESTINATION include)

add_subdirectory(src)

if(WEFT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
