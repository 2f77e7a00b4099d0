foreach(name parsers constructors)
    add_executable(fuzz_${name} ${name}.c ${PROJECT_SOURCE_DIR}/tests/support/unit.c)
    target_link_libraries(fuzz_${name} weft_datatype weft_launcher PkgConfig::CHECK)
    add_test(NAME fuzz/${name} COMMAND fuzz_${name})
endforeach()

weft_ranks_program(hints)
weft_ranks_test(hints RANKS 1)
