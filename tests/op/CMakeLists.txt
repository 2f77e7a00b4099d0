weft_unit_test(kernels model.c)
target_link_libraries(op_kernels m)
