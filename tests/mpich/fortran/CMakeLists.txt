weft_script_test(binaries)
