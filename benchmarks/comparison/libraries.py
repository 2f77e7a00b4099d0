"""The libraries, and the settings that give each its best case and keep it on loopback."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Launch:
    """What to tell a library's mpiexec."""

    flags: str = ""
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Library:
    title: str
    paired: Launch  # for two ranks with a core each
    crowded: Launch  # for more ranks than cores
    environment: dict[str, str] = field(default_factory=dict)
    package: str = ""  # on conda-forge
    headers_from: str = ""  # another peer with the same ABI, if the package has no mpi.h


LOOPBACK = {
    "UCX_MEM_EVENTS": "no",
    "UCX_NET_DEVICES": "lo",
    "HYDRA_IFACE": "lo",
    "FI_TCP_IFACE": "lo",
}
HYDRA_YIELDING = {"MPIR_CVAR_POLLS_BEFORE_YIELD": "1", "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1"}

WEFT = "weft"
LIBRARIES = {
    WEFT: Library("Weft", paired=Launch("--bind-to core"), crowded=Launch("--bind-to none")),
    "openmpi": Library(
        "Open MPI",
        package="openmpi=5.0.11",
        paired=Launch("--bind-to core"),
        crowded=Launch("--bind-to none --oversubscribe", {"OMPI_MCA_mpi_yield_when_idle": "1"}),
        environment={
            **LOOPBACK,
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,sm",
            "PRTE_MCA_if_include": "lo",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        },
    ),
    "mpich": Library(
        "MPICH",
        package="mpich=5.0.2",
        paired=Launch("-bind-to core"),
        crowded=Launch("-bind-to none", HYDRA_YIELDING),
        environment=LOOPBACK,
    ),
    "mvapich": Library(
        "MVAPICH",
        package="mvapich=4.1",
        paired=Launch("-bind-to core"),
        crowded=Launch("-bind-to none", HYDRA_YIELDING),
        environment=LOOPBACK,
    ),
    "impi_rt": Library(
        "Intel MPI",
        package="impi_rt=2021.17",
        headers_from="mpich",
        paired=Launch(environment={"I_MPI_PIN_DOMAIN": "core", "I_MPI_PIN_ORDER": "compact"}),
        crowded=Launch(
            environment={"I_MPI_PIN": "0", "I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
        ),
        environment={**LOOPBACK, "I_MPI_FABRICS": "shm", "I_MPI_HYDRA_IFACE": "lo"},
    ),
}
