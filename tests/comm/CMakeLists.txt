weft_ranks_program(communicators)
weft_ranks_test(communicators RANKS 1 2 7)

weft_ranks_program(groups)
weft_ranks_test(groups RANKS 1 7 SHARED_MEMORY)

weft_ranks_program(constructors)
weft_ranks_test(constructors RANKS 2 5)

weft_ranks_program(crowd)
weft_ranks_test(crowd RANKS 2 SHARED_MEMORY)

weft_ranks_program(topologies)
weft_ranks_test(topologies RANKS 1 7)

# Shuffled, the members choose different context ids, and a host's ranks share every list.
foreach(program communicators constructors topologies)
    weft_ranks_test(${program} RANKS 7 SHARED_MEMORY WITH WEFT_SHUFFLE=3)
endforeach()

weft_ranks_program(properties)
target_compile_definitions(properties PRIVATE WEFT_WITH_CUDA=${WEFT_CUDA})
target_include_directories(properties PRIVATE ${PROJECT_BINARY_DIR}/include)
weft_ranks_test(properties RANKS 2 SHARED_MEMORY)

weft_ranks_program(info)
weft_ranks_test(info RANKS 1)

weft_mpi_program(concurrent)
weft_ranks_test(concurrent RANKS 3)

weft_ranks_program(tags)
weft_ranks_test(tags RANKS 2 5)

weft_ranks_program(sessions)
weft_ranks_test(sessions RANKS 1 5)

weft_mpi_program(lives)
weft_script_test(lives)
