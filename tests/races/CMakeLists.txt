weft_script_test(models)
weft_script_test(shuffled)
