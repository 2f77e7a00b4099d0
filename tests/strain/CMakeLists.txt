weft_ranks_program(floods)
weft_ranks_program(drift)
weft_ranks_program(scaling)
weft_ranks_program(neighbours)

# The sanitizers keep freed memory, and need more room than these tests leave.
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    weft_ranks_test(floods RANKS 3)
    weft_ranks_test(drift RANKS 3)
    weft_script_test(scaling)
endif()
