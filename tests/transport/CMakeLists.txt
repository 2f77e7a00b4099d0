weft_unit_test(ring)
weft_unit_test(farewell)
weft_unit_test(wakeup)

weft_ranks_program(footprint)
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    weft_ranks_test(footprint RANKS 64 SHARED_MEMORY)
endif()

weft_ranks_program(long_messages)
weft_ranks_test(long_messages RANKS 2 SHARED_MEMORY)

weft_ranks_program(forbidden)
weft_ranks_test(forbidden RANKS 2 5 SHARED_MEMORY)
set_tests_properties(transport/forbidden/2 transport/forbidden/5 PROPERTIES
                     FAIL_REGULAR_EXPRESSION ".")

weft_ranks_program(bystander)
weft_ranks_test(bystander RANKS 3)

weft_ranks_program(latecomer)
weft_ranks_test(latecomer RANKS 2 SHARED_MEMORY)

weft_ranks_program(read_only)
weft_ranks_test(read_only RANKS 3)

weft_ranks_program(long_reductions)
weft_ranks_test(long_reductions RANKS 3)
weft_ranks_test(long_reductions RANKS 3 NETWORK WITH WEFT_SEGMENT=1M)

weft_mpi_program(loaded)
weft_mpi_program(troubles)
weft_script_test(ucx)
