"""Separate compilation and linking of device code. No kernel is launched, so no GPU is needed."""

import unittest

from building import BuildTest, needs

DEVICE_PART = "__device__ int twice(int value) { return 2 * value; }\n"

# Only the device link can give the kernel its function.
MAIN_PART = r"""
#include <cstdio>
#include <mpi.h>
extern __device__ int twice(int value);
__global__ void kernel(int *value) { *value = twice(*value); }
int main()
{
    int size;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d\n", size);
    return MPI_Finalize();
}
"""

PROJECT = """
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
project(size CXX CUDA)
find_package(MPI REQUIRED)
find_package(Weft REQUIRED)
add_library(parts OBJECT main.cu twice.cu)
target_link_libraries(parts PRIVATE MPI::MPI_CXX)
add_executable(with_mpi)
target_link_libraries(with_mpi parts MPI::MPI_CXX)
add_executable(with_weft)
target_link_libraries(with_weft parts Weft::MPI)
"""


@needs("nvcc")
class DeviceLinks(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("twice.cu", DEVICE_PART)
        self.write("main.cu", MAIN_PART)

    def assert_names_no_shared_library(self, log: str, mark: str) -> None:
        device_links = [line for line in log.splitlines() if mark in line]
        self.assertTrue(device_links, log)
        for line in device_links:
            self.assertNotIn("libmpi_abi.so", line)

    def link(self, *words: str, **variables: str) -> None:
        result = self.attempt(*words, "-rdc=true", "--verbose", **variables)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("warning", result.stderr)
        self.assert_names_no_shared_library(result.stderr, "$ nvlink")
        self.assert_runs("./a.out")

    def test_nvcc_with_the_wrapper_as_its_host_compiler(self) -> None:
        self.install("with spaces")
        self.link("nvcc", "-ccbin", "mpicxx", "main.cu", "twice.cu")

    def test_the_wrapper_with_nvcc_as_its_compiler(self) -> None:
        self.install("with spaces")
        self.output("mpicxx", "-dc", "main.cu", "twice.cu", WEFT_CXX="nvcc")
        self.link("mpicxx", "main.o", "twice.o", WEFT_CXX="nvcc")

        self.output("mpicxx", "-dlink", "main.o", "twice.o", "-o", "linked.o", WEFT_CXX="nvcc")
        self.assertIn("twice", self.output("strings", "linked.o"))

    def test_nvcc_with_flags_from_pkg_config(self) -> None:
        folder = self.install("plain").parent / "lib" / "pkgconfig"
        flags = self.shown("pkg-config", "--cflags", "--libs", "weft", PKG_CONFIG_PATH=str(folder))
        self.link("nvcc", "main.cu", "twice.cu", *flags)

    @needs("ninja")
    def test_cmake_with_separable_compilation(self) -> None:
        self.install("with spaces")
        self.assert_names_no_shared_library(self.cmake(PROJECT), " -dlink ")
        self.assert_runs("out/with_mpi", "out/with_weft")


if __name__ == "__main__":
    unittest.main()
