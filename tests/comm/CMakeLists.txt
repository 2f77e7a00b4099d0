weft_ranks_program(communicators)
weft_ranks_test(communicators RANKS 1 2 7)
