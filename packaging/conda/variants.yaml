# CUDA 12 gives code for the most cards, and takes no later GCC than 14.
cuda_compiler: [cuda-nvcc]
cuda_compiler_version: ["12.9"]
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
fortran_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.34"]
