weft_unit_test(memory)
weft_unit_test(claim)
weft_unit_test(pmi_mapping)
weft_script_test(pmi)
