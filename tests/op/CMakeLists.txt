weft_unit_test(kernels)
target_link_libraries(op_kernels m)
