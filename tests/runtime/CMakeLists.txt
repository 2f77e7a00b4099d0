weft_unit_test(memory)
weft_unit_test(claim)
weft_unit_test(pmi_mapping)
weft_script_test(pmi)

weft_mpi_program(lagging_server)
add_test(NAME runtime/lagging_server
         COMMAND ${PROJECT_BINARY_DIR}/bin/mpirun --timeout 100 -n 20 $<TARGET_FILE:lagging_server>)
