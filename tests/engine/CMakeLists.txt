weft_unit_test(timer)
weft_unit_test(poller)

weft_ranks_program(background)
weft_ranks_test(background RANKS 2 3)
weft_ranks_test(background RANKS 3 SHARED_MEMORY WITH TEST_CORES=256)
weft_ranks_test(background RANKS 2 SHARED_MEMORY VALGRIND CASES short_messages_arrive
                a_forked_child_leaves_the_thread_alone)
weft_ranks_test(background RANKS 2 WITH WEFT_PROGRESS=off CASES no_thread_is_started_if_it_is_off)

weft_ranks_program(waking)
weft_ranks_test(waking RANKS 2)

weft_script_test(ending)
