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

weft_ranks_program(removed)
weft_ranks_test(removed RANKS 2 SHARED_MEMORY)

weft_ranks_program(tools)
weft_ranks_test(tools RANKS 1 3)

weft_mpi_program(tool_lifetime)
weft_ranks_test(tool_lifetime RANKS 1 WITH WEFT_EAGER_LIMIT=3K WEFT_STORES=Streaming VALGRIND)
weft_ranks_test(tool_lifetime RANKS 2 SHARED_MEMORY WITH WEFT_EAGER_LIMIT=3K WEFT_STORES=Streaming)

weft_mpi_program(inside)
weft_script_test(inside)
