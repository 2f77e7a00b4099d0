weft_unit_test(ring)

weft_ranks_program(footprint)
weft_ranks_test(footprint RANKS 64)

weft_ranks_program(bystander)
weft_ranks_test(bystander RANKS 3)
