weft_ranks_program(families)
weft_ranks_test(families RANKS 3 SHARED_MEMORY)
weft_ranks_test(families RANKS 2 SHARED_MEMORY CASES messages_reach_children
                WITH WEFT_TRANSPORT=ucx UCX_NET_DEVICES=lo)
# Shuffling has a host share even the shortest vector of addresses.
weft_ranks_test(families RANKS 3 SHARED_MEMORY CASES messages_reach_children WITH WEFT_SHUFFLE=1)
add_test(NAME processes/families/alone COMMAND families)
set_tests_properties(processes/families/alone PROPERTIES TIMEOUT 120)

weft_mpi_program(relative)
weft_script_test(jobs)

weft_mpi_program(environment)
set(launcher ${PROJECT_BINARY_DIR}/bin/mpirun)
add_test(NAME processes/environment/3 COMMAND ${launcher} --timeout 60 -n 3 $<TARGET_FILE:environment>)
add_test(NAME processes/environment/alone COMMAND environment)
set_tests_properties(processes/environment/3 processes/environment/alone PROPERTIES TIMEOUT 120
                     ENVIRONMENT TEST_MPIRUN=${launcher})
