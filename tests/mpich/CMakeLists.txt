foreach(name constants programs loading packages)
    weft_script_test(${name})
endforeach()

# test_programs.py compiles it again, with MPICH's mpi.h. Here it meets the warnings and the linters.
weft_ranks_program(translated)
