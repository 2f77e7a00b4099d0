weft_unit_test(memory)
