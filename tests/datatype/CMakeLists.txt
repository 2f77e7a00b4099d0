weft_unit_test(packing model.c model_checks.c model_random.c)
weft_unit_test(types model.c model_checks.c)
