add_library(collective_models OBJECT arena.c arrays.c operands.c)
target_include_directories(collective_models PRIVATE ${PROJECT_SOURCE_DIR}/include)
foreach(program reductions movement odd_types barriers misuse)
    weft_mpi_program(${program} memory_host.c $<TARGET_OBJECTS:ranks>)
    target_link_libraries(${program} collective_models)
endforeach()

if(WEFT_CUDA)
    foreach(program reductions movement odd_types)
        add_executable(${program}_gpu ${program}.c memory_device.c $<TARGET_OBJECTS:ranks>)
        target_link_libraries(${program}_gpu collective_models gpu_support cuda_driver mpi_abi m)
    endforeach()
endif()

# A job splits itself at random, so it covers the sizes below its own.
foreach(program reductions movement)
    weft_ranks_test(${program} RANKS 1 2 3 5 9)
    weft_ranks_test(${program} RANKS 19 SHARED_MEMORY)
    weft_cores_test(${program} 3 7)
    weft_ranks_test(${program} RANKS 4 9 WITH WEFT_COLLECTIVES=short WEFT_SEGMENT=3000)
    weft_ranks_test(${program} RANKS 4 WITH WEFT_COLLECTIVES=long WEFT_SEGMENT=1000)
    weft_ranks_test(${program} RANKS 9 SHARED_MEMORY WITH WEFT_COLLECTIVES=long WEFT_SEGMENT=1000)
    # Nothing is buffered, so an algorithm that counts on that hangs.
    weft_ranks_test(${program} RANKS 7 WITH WEFT_COLLECTIVES=short WEFT_EAGER_LIMIT=0)
    weft_ranks_test(${program} RANKS 7 WITH WEFT_COLLECTIVES=long WEFT_EAGER_LIMIT=0)

    weft_ranks_test(${program}_gpu GPU RANKS 3)
    weft_ranks_test(${program}_gpu GPU RANKS 3 SHARED_MEMORY WITH WEFT_CHECK=1)
    weft_ranks_test(${program} RANKS 5 SHARED_MEMORY WITH WEFT_CHECK=1)
    weft_ranks_test(${program}_gpu GPU RANKS 5 WITH WEFT_COLLECTIVES=long WEFT_SEGMENT=30000)
endforeach()

weft_ranks_test(odd_types RANKS 3)
weft_ranks_test(odd_types RANKS 3 SHARED_MEMORY WITH WEFT_COLLECTIVES=short)
weft_ranks_test(odd_types RANKS 5 SHARED_MEMORY WITH WEFT_COLLECTIVES=long WEFT_SEGMENT=3000)
weft_ranks_test(odd_types_gpu GPU RANKS 3)

weft_ranks_test(barriers RANKS 2 7)
weft_script_test(cores)
weft_ranks_test(barriers RANKS 1 7 SHARED_MEMORY WITH WEFT_COLLECTIVES=short)
weft_ranks_test(misuse RANKS 4)
weft_ranks_test(misuse RANKS 5 SHARED_MEMORY WITH WEFT_COLLECTIVES=short)
weft_ranks_test(misuse RANKS 3 SHARED_MEMORY WITH WEFT_COLLECTIVES=long WEFT_EAGER_LIMIT=0)

weft_ranks_program(large_counts)
weft_ranks_test(large_counts HUGE RANKS 2 SHARED_MEMORY)

weft_ranks_program(operations)
weft_ranks_test(operations RANKS 1 3)
weft_ranks_test(operations RANKS 4 WITH WEFT_COLLECTIVES=long WEFT_SEGMENT=8)
weft_ranks_test(operations RANKS 4 VALGRIND)

# The simulator has its own verbs, and so needs nothing of src/p2p. Of src/transport it takes only
# the layout of the slots.
file(GLOB simulated CONFIGURE_DEPENDS simulator/*.c ${PROJECT_SOURCE_DIR}/src/coll/*.c)
foreach(replaced plan replay slots slot_write slot_read kinds cells survey)
    list(REMOVE_ITEM simulated ${PROJECT_SOURCE_DIR}/src/coll/${replaced}.c)
endforeach()
add_library(simulator STATIC ${simulated})
target_link_libraries(simulator PUBLIC weft_transport)

add_executable(simulate simulate.c)
target_link_libraries(simulate simulator)
add_test(NAME coll/simulate COMMAND simulate --check --per-host 6 allreduce 12 1M)
set_tests_properties(coll/simulate PROPERTIES
    PASS_REGULAR_EXPRESSION "between hosts +[0-9]+ messages, 3145728 bytes")

foreach(name simulated simulated_slots simulated_costs simulated_hosts faults)
    add_executable(coll_${name} ${name}.c ${PROJECT_SOURCE_DIR}/tests/support/unit.c)
    target_link_libraries(coll_${name} simulator PkgConfig::CHECK)
    add_test(NAME coll/${name} COMMAND coll_${name})
endforeach()
set_tests_properties(coll/simulated PROPERTIES COST 30)
set_tests_properties(coll/simulated_slots PROPERTIES COST 12)

# Each of these takes 16 million messages or more, so they run only with `ctest -C slow`.
function(weft_slow_simulation placement collective bytes)
    set(name coll/slow/${collective}/${placement})
    add_test(NAME ${name} CONFIGURATIONS slow
             COMMAND simulate --check --untimed --placement ${placement} --per-host 48
                     ${collective} 4096 ${bytes})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT WEFT_COLLECTIVES=long)
endfunction()
weft_slow_simulation(one-host bcast 5000)
weft_slow_simulation(one-host allgather 1)
weft_slow_simulation(one-host allgatherv 1)
weft_slow_simulation(one-host scan 16000)
weft_slow_simulation(one-host alltoall 1)
weft_slow_simulation(one-host reduce 16000)
weft_slow_simulation(one-host allreduce 16000)
weft_slow_simulation(one-host reduce-scatter 4)
weft_slow_simulation(block reduce-scatter 4)
