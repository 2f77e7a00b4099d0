weft_script_test(wrappers)
