foreach(program floods drift scaling neighbours spawns written)
    weft_ranks_program(${program})
endforeach()

weft_ranks_test(written RANKS 2 VALGRIND)
weft_script_test(kills)

# The sanitizers keep freed memory, and need more room than these tests leave.
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    weft_ranks_test(floods RANKS 3)
    weft_ranks_test(drift RANKS 3)
    weft_ranks_test(spawns RANKS 2 SHARED_MEMORY WITH GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
    weft_script_test(scaling)
    weft_script_test(tight)
    add_executable(tool tool.c)
    target_link_libraries(tool PkgConfig::PMIX)
    weft_script_test(privacy)
endif()
