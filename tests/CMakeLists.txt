pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
include_directories(.)

option(WEFT_REAL_GPU "Run the GPU tests on the machine's CUDA driver, not on the stand-in" OFF)
set(WEFT_STAND_IN_FOLDER ${PROJECT_BINARY_DIR}/stand-in)

# What the GPU tests run, so that scripts/gpu-check need build nothing else.
add_custom_target(gpu_programs)
add_dependencies(gpu_programs mpirun mpi_abi)

# As add_test, for a test that needs CUDA, or that needs the STAND_IN for its driver. The command is
# not looked at in a build without CUDA, where the test is skipped.
function(weft_gpu_test)
    cmake_parse_arguments(PARSE_ARGV 0 test "STAND_IN" "NAME" "COMMAND")
    set(labels gpu)
    if(test_STAND_IN)
        list(APPEND labels stand-in)
    endif()
    if(NOT WEFT_CUDA)
        set(test_COMMAND sh -c "echo 'Skipped: this build found no nvcc' && exit 77")
    endif()
    if(test_COMMAND MATCHES "TARGET_FILE:([a-z_0-9]+)")
        add_dependencies(gpu_programs ${CMAKE_MATCH_1})
    endif()
    add_test(NAME ${test_NAME} COMMAND ${test_COMMAND})
    set_tests_properties(${test_NAME} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77)
endfunction()

# A Check program made of one file, FOLDER/NAME.c, which tests the library weft_FOLDER.
function(weft_unit_test name)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    add_executable(${folder}_${name} ${name}.c ${ARGN} ${PROJECT_SOURCE_DIR}/tests/support/unit.c)
    target_link_libraries(${folder}_${name} weft_${folder} PkgConfig::CHECK)
    add_test(NAME ${folder}/${name} COMMAND ${folder}_${name})
endfunction()

# What the names of the current folder's tests begin with, such as coll/shared.
function(weft_test_folder variable)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    string(REGEX REPLACE "^tests/" "" path ${path})
    set(${variable} ${path} PARENT_SCOPE)
endfunction()

# An MPI program made of one file, FOLDER/NAME.c, for other tests to start.
function(weft_mpi_program name)
    add_executable(${name} ${name}.c ${ARGN})
    target_link_libraries(${name} mpi_abi m Threads::Threads)
endfunction()

# An MPI program whose cases are run by support/ranks.c.
add_library(ranks OBJECT support/ranks.c support/cores.c)
target_include_directories(ranks PRIVATE ${PROJECT_SOURCE_DIR}/include)
function(weft_ranks_program name)
    weft_mpi_program(${name} $<TARGET_OBJECTS:ranks>)
endfunction()

# PROGRAM_device: the same program, whose buffers cuda/mirror moves to a device for each call.
function(weft_device_twin program)
    if(WEFT_CUDA AND NOT TARGET ${program}_device)
        get_target_property(sources ${program} SOURCES)
        get_target_property(folder ${program} SOURCE_DIR)
        list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/$]")
        get_target_property(libraries ${program} LINK_LIBRARIES)
        add_executable(${program}_device ${sources})
        target_link_libraries(${program}_device ${libraries} mirror gpu_support cuda_driver)
    endif()
endfunction()

# Runs a program under mpirun, once for each number of RANKS, WITH these settings. Unless it is a test
# of SHARED_MEMORY, it also runs over UCX, and a test of the NETWORK runs only there. With DEVICE, its
# device twin runs instead. A program that calls CUDA itself is marked GPU, or STAND_IN if no other
# driver will do. Tests run in parallel, but only one at a time of those that take gigabytes, and
# are marked HUGE.
function(weft_ranks_test program)
    cmake_parse_arguments(PARSE_ARGV 1 test "VALGRIND;SHARED_MEMORY;NETWORK;DEVICE;GPU;STAND_IN;HUGE" ""
                          "RANKS;WITH;CASES")
    weft_test_folder(folder)
    if(test_VALGRIND AND CMAKE_C_FLAGS MATCHES -fsanitize)
        return()
    elseif(test_VALGRIND)
        set(tool valgrind --quiet --error-exitcode=1)
        set(label valgrind)
    elseif(test_DEVICE)
        weft_device_twin(${program})
        set(program ${program}_device)
    endif()
    if(test_HUGE)
        set(properties RESOURCE_LOCK memory)
    endif()
    set(add add_test)
    if(test_STAND_IN)
        set(add weft_gpu_test)
        set(needs STAND_IN)
    elseif(test_DEVICE OR test_GPU)
        set(add weft_gpu_test)
    endif()
    foreach(ranks ${test_RANKS})
        string(JOIN "/" name ${folder} ${program} ${ranks} ${test_WITH} ${label})
        set(command ${PROJECT_BINARY_DIR}/bin/mpirun --timeout 120 -n ${ranks} ${tool}
                    $<TARGET_FILE:${program}> ${test_CASES})
        if(NOT test_NETWORK)
            cmake_language(CALL ${add} ${needs} NAME ${name} COMMAND ${command})
            set_tests_properties(${name} PROPERTIES ${properties} ENVIRONMENT "${test_WITH}")
        endif()
        if(ranks GREATER 1 AND NOT test_SHARED_MEMORY)
            cmake_language(CALL ${add} ${needs} NAME ${name}/ucx COMMAND ${command})
            set_tests_properties(${name}/ucx PROPERTIES ${properties} ENVIRONMENT
                                 "WEFT_TRANSPORT=ucx;UCX_NET_DEVICES=lo;${test_WITH}")
        endif()
    endforeach()
endfunction()

# Runs a property test as on a host with a core for every rank, and as on one with too few, whatever
# this machine has. They take different paths through the library.
function(weft_cores_test program)
    weft_ranks_test(${program} RANKS ${ARGN} SHARED_MEMORY WITH TEST_CORES=256)
    list(GET ARGN 0 fewest)
    weft_ranks_test(${program} RANKS ${fewest} SHARED_MEMORY WITH TEST_CORES=1)
endfunction()

# A Python test, FOLDER/test_NAME.py. It finds the build folder in TEST_BUILD.
function(weft_script_test name)
    weft_test_folder(folder)
    add_test(NAME ${folder}/${name}
             COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(${folder}/${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
        "TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

foreach(folder base runtime datatype op kernels buffer check transport engine p2p coll coll/shared
               comm cuda rma io api launcher cluster processes strain scale races fuzz examples
               scripts)
    add_subdirectory(${folder})
endforeach()
# These build programs as users do, and such a program cannot load a library with sanitizers.
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    foreach(folder fortran wrappers info packaging mpich mpich/fortran)
        add_subdirectory(${folder})
    endforeach()
endif()
add_subdirectory(${PROJECT_SOURCE_DIR}/benchmarks benchmarks)
