"""Builds programs with MPICH, as the packages that Weft must run unchanged were built."""

import unittest

from building import BuildTest
from cluster import CACHE

MPICH = CACHE / "weft" / "peers" / "mpich"
COMPILERS = {"MPICH_CC": "cc", "MPICH_CXX": "c++", "MPICH_FC": "gfortran"}
LOOPBACK = {"HYDRA_IFACE": "lo", "UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo"}

needs_mpich = unittest.skipUnless(
    (MPICH / "bin" / "mpicc").exists(),
    "MPICH is not installed; scripts/test gets it where there is micromamba",
)


@needs_mpich
class MpichTest(BuildTest):
    def build_with(self, wrapper: str, *words: object) -> None:
        """The program gets an RPATH to MPICH, as conda's have, which beats LD_LIBRARY_PATH."""
        rpath = f"-Wl,--disable-new-dtags,-rpath,{MPICH}/lib"
        self.output(MPICH / "bin" / wrapper, *words, rpath, **COMPILERS)
