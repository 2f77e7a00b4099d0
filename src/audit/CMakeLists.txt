# On x86-64 and aarch64 it uses nothing of libc. The loader would give it a second copy, which
# valgrind takes for the program's, and which a container may have in an older version.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(weft_audit MODULE ${sources})
target_include_directories(weft_audit PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_compile_options(weft_audit PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all)
target_link_options(weft_audit PRIVATE -nostartfiles -fno-sanitize=all LINKER:--as-needed)
set_target_properties(weft_audit PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
install(TARGETS weft_audit DESTINATION lib)
