weft_mpi_program(scripted_rank)

weft_script_test(flags)
weft_script_test(placement)
weft_script_test(streams)
weft_script_test(failures)
weft_script_test(signals)
weft_script_test(spawning)

weft_mpi_program(hangs)
target_compile_options(hangs PRIVATE -g -O0 $<$<C_COMPILER_ID:GNU>:-fopenmp>)
target_link_options(hangs PRIVATE $<$<C_COMPILER_ID:GNU>:-fopenmp>)
weft_script_test(deadlocks)
weft_ranks_test(hangs RANKS 2 SHARED_MEMORY VALGRIND CASES tag right)
