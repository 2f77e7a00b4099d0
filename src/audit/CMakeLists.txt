# The loader gives this library a namespace of its own, where a sanitizer's runtime cannot start.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(weft_audit MODULE ${sources})
target_include_directories(weft_audit PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_compile_options(weft_audit PRIVATE -fno-sanitize=all)
target_link_options(weft_audit PRIVATE -fno-sanitize=all)
target_link_libraries(weft_audit PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS weft_audit DESTINATION lib)
