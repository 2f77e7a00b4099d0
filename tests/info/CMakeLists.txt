weft_script_test(info)
