add_library(collective_calls OBJECT calls.c)
target_include_directories(collective_calls PRIVATE ${PROJECT_SOURCE_DIR}/include)
function(weft_calls_program name)
    weft_ranks_program(${name})
    target_link_libraries(${name} collective_calls ${ARGN})
endfunction()

foreach(program shortage latecomers sleepers threaded mismatches lengths many_communicators
                unfinished)
    weft_calls_program(${program})
endforeach()

foreach(program shortage latecomers sleepers threaded mismatches)
    weft_ranks_test(${program} RANKS 3 SHARED_MEMORY WITH TEST_CORES=256)
    weft_ranks_test(${program} RANKS 5 SHARED_MEMORY WITH TEST_CORES=1)
endforeach()

# Several groups of ranks, and so several levels.
weft_ranks_test(shortage RANKS 9 SHARED_MEMORY WITH TEST_CORES=256
                CASES hundreds_are_outstanding_on_communicators_that_overlap
                      persistent_ones_start_in_any_order_again_and_again)
weft_ranks_test(mismatches RANKS 9 SHARED_MEMORY WITH TEST_CORES=256)
weft_ranks_test(lengths RANKS 9 32 SHARED_MEMORY WITH TEST_CORES=256)
weft_ranks_test(lengths RANKS 37 SHARED_MEMORY WITH TEST_CORES=1)
weft_script_test(hierarchies)
weft_script_test(hosts)
set_tests_properties(coll/shared/hosts PROPERTIES SKIP_RETURN_CODE 77)

# Several rounds, of which the last is ragged.
foreach(program reductions movement odd_types)
    weft_ranks_test(${program} RANKS 5 SHARED_MEMORY WITH TEST_CORES=1 WEFT_SEGMENT=1000)
    weft_ranks_test(${program} RANKS 3 SHARED_MEMORY WITH TEST_CORES=256 WEFT_SEGMENT=777)
endforeach()
weft_ranks_test(lengths RANKS 11 SHARED_MEMORY WITH TEST_CORES=256 WEFT_SEGMENT=3000)

weft_script_test(unfinished)
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    weft_ranks_test(many_communicators RANKS 3 SHARED_MEMORY WITH TEST_CORES=1)
    weft_ranks_test(many_communicators RANKS 3 SHARED_MEMORY WITH TEST_CORES=256)
endif()

if(WEFT_CUDA)
    weft_calls_program(mixed_memory gpu_support cuda_driver)
endif()
weft_ranks_test(mixed_memory GPU RANKS 3 SHARED_MEMORY WITH TEST_CORES=256)
weft_ranks_test(mixed_memory GPU RANKS 5 SHARED_MEMORY WITH TEST_CORES=1)
weft_gpu_test(NAME coll/shared/mixed_memory
              COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_mixed_memory.py)
set_tests_properties(coll/shared/mixed_memory PROPERTIES TIMEOUT 300 ENVIRONMENT
    "TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support;TEST_CORES=256")
