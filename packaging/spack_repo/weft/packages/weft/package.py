# ruff: noqa: F403, F405
from pathlib import Path

from spack.package import *
from spack_repo.builtin.build_systems.cmake import CMakePackage

WRAPPERS = {"mpicc": "mpicc", "mpicxx": "mpicxx", "mpifc": "mpifort", "mpif77": "mpif77"}


class Weft(CMakePackage):
    """A GPU-aware MPI library on the standard ABI."""

    # The repository that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("cuda", default=False, description="Take CUDA device buffers")
    variant("fortran", default=True, description="Build the Fortran bindings")

    provides("mpi@:5.0")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.9:", type="build")
    depends_on("cuda@12:", type="build", when="+cuda")
    depends_on("elfutils")
    depends_on("hwloc@2.1:")
    depends_on("pmix@4:")
    depends_on("ucx@1.13:")

    # Once installed, these run the real compilers and not Spack's wrappers of them.
    filter_compiler_wrappers(*WRAPPERS.values(), "mpic++", "mpif90", relative_root="bin")

    def cmake_args(self):
        arguments = [
            self.define_from_variant("WEFT_CUDA", "cuda"),
            self.define_from_variant("WEFT_FORTRAN", "fortran"),
            self.define("WEFT_DEFAULT_CC", spack_cc),
            self.define("WEFT_DEFAULT_CXX", spack_cxx),
        ]
        if self.spec.satisfies("+fortran"):
            arguments.append(self.define("WEFT_DEFAULT_FC", spack_fc))
        return arguments

    @property
    def libs(self):
        names = ["libweft_fortran"] if self.spec.satisfies("+fortran") else []
        return find_libraries([*names, "libmpi_abi"], root=self.prefix.lib, shared=True)

    def setup_dependent_package(self, module, dependent_spec):
        for attribute, wrapper in WRAPPERS.items():
            setattr(self.spec, attribute, self.prefix.bin.join(wrapper))

    def setup_dependent_build_environment(self, env, dependent_spec):
        for language in ("cc", "cxx", "fc"):
            if compiler := getattr(dependent_spec.package.module, f"spack_{language}", None):
                env.set(f"WEFT_{language.upper()}", compiler)
