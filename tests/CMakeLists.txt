pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
include_directories(.)

# A Check program made of one file, FOLDER/NAME.c, which tests the library weft_FOLDER.
function(weft_unit_test name)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    add_executable(${folder}_${name} ${name}.c ${ARGN} ${PROJECT_SOURCE_DIR}/tests/support/unit.c)
    target_link_libraries(${folder}_${name} weft_${folder} PkgConfig::CHECK)
    add_test(NAME ${folder}/${name} COMMAND ${folder}_${name})
endfunction()

# An MPI program made of one file, FOLDER/NAME.c, for other tests to start.
function(weft_mpi_program name)
    add_executable(${name} ${name}.c ${ARGN})
    target_link_libraries(${name} mpi_abi m Threads::Threads)
endfunction()

# A Python test, FOLDER/test_NAME.py. It finds the build folder in TEST_BUILD.
function(weft_script_test name)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    add_test(NAME ${folder}/${name}
             COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(${folder}/${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
        "TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

add_subdirectory(datatype)
add_subdirectory(op)
add_subdirectory(launcher)
add_subdirectory(wrappers)
