weft_unit_test(errors)
weft_unit_test(settings)
weft_unit_test(plain)
weft_unit_test(lock)
