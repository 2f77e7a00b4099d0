weft_ranks_program(messages)
weft_ranks_test(messages RANKS 1 2 5)
weft_cores_test(messages 3)
weft_ranks_test(messages RANKS 3 WITH WEFT_EAGER_LIMIT=0 WEFT_STORES=streaming)
weft_ranks_test(messages RANKS 3 WITH WEFT_EAGER_LIMIT=4M WEFT_STORES=ordinary)
# More peers than a rank watches, and smaller rings.
weft_ranks_test(messages RANKS 70 SHARED_MEMORY CASES everybody_writes_to_everybody)

weft_ranks_program(matching)
weft_ranks_test(matching RANKS 1 2 5)
weft_cores_test(matching 3 5)

weft_ranks_program(layouts)
weft_ranks_test(layouts RANKS 1 3)
weft_cores_test(layouts 3)
weft_ranks_test(layouts RANKS 2 WITH WEFT_STORES=streaming)
weft_ranks_test(layouts RANKS 2 VALGRIND)

weft_ranks_program(huge)
weft_ranks_test(huge HUGE RANKS 2)

weft_ranks_program(threads)
weft_ranks_test(threads RANKS 1 3)
weft_ranks_test(threads RANKS 3 SHARED_MEMORY WITH WEFT_CHECK=1)

weft_ranks_program(persistent)
weft_ranks_test(persistent RANKS 1 3)

weft_ranks_program(partitioned)
weft_ranks_test(partitioned RANKS 1 3 WITH WEFT_EAGER_LIMIT=16K)

weft_ranks_program(modes)
weft_ranks_test(modes RANKS 1 3 4)

weft_ranks_program(buffered)
weft_ranks_test(buffered RANKS 1 3 WITH WEFT_EAGER_LIMIT=16K)

weft_ranks_program(overlap)
weft_script_test(overlap)

weft_ranks_program(corners)
weft_ranks_test(corners RANKS 3)
weft_ranks_test(corners RANKS 2 WITH WEFT_EAGER_LIMIT=4M)
weft_ranks_test(corners RANKS 2 WITH WEFT_PROGRESS=off CASES queued_sends_are_cancelled)

if(WEFT_CUDA)
    weft_ranks_program(device_modes)
    target_link_libraries(device_modes gpu_support cuda_driver)
endif()
weft_ranks_test(device_modes GPU RANKS 2)
weft_ranks_test(device_modes GPU RANKS 2 SHARED_MEMORY WITH WEFT_CHECK=1)
