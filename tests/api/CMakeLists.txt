weft_ranks_program(arguments)
weft_ranks_test(arguments RANKS 2)

weft_ranks_program(completion)
weft_ranks_test(completion RANKS 1)

weft_mpi_program(lifetime)
weft_script_test(lifetime)

weft_ranks_program(generalized)
weft_ranks_test(generalized RANKS 1)

weft_ranks_program(message_arguments)
weft_ranks_test(message_arguments RANKS 1)
