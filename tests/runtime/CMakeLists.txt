weft_unit_test(memory)
weft_unit_test(claim)
