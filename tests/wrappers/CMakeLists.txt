weft_script_test(wrappers)
weft_script_test(cuda)
weft_script_test(profilers)
weft_script_test(call_sites)
