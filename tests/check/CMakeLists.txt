weft_unit_test(models ../datatype/model.c ../datatype/model_random.c)

weft_mpi_program(faults)
target_compile_options(faults PRIVATE -g -O0)
weft_script_test(reports)

if(WEFT_FORTRAN AND NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    add_executable(faults_f08 faults_f08.f90)
    target_compile_options(faults_f08 PRIVATE -g -O0)
    target_link_libraries(faults_f08 weft_fortran)
    set_source_files_properties(faults_f08.f90 PROPERTIES OBJECT_DEPENDS
                                ${PROJECT_BINARY_DIR}/include/mpif.h)
endif()
