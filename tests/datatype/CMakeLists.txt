weft_unit_test(packing model.c model_checks.c model_random.c)
weft_unit_test(types model.c model_checks.c)
weft_unit_test(signatures model.c model_random.c)
weft_unit_test(dump model.c model_random.c)

weft_ranks_program(decoding)
weft_ranks_test(decoding RANKS 1)

weft_ranks_program(lookup)
weft_ranks_test(lookup RANKS 3 SHARED_MEMORY)

weft_ranks_program(external)
weft_ranks_test(external RANKS 1)
