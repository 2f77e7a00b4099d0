weft_unit_test(ring)

weft_ranks_program(footprint)
weft_ranks_test(footprint RANKS 64)

weft_ranks_program(forbidden)
weft_ranks_test(forbidden RANKS 2 5)

weft_ranks_program(bystander)
weft_ranks_test(bystander RANKS 3)
