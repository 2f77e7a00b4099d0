weft_script_test(build_systems)
weft_script_test(packages)
weft_script_test(abi)
