weft_unit_test(moves)
