"""The libraries, and the settings that give each its best case on loopback or on the link."""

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
    variant_of: str = ""  # the library that this is one way of running
    yields: bool = True  # whether a rank that waits can be made to give up its core
    spread: Launch = field(default_factory=Launch)  # for ranks that share cores on many hosts


LOOPBACK = {
    "UCX_MEM_EVENTS": "no",
    "UCX_NET_DEVICES": "lo",
    "HYDRA_IFACE": "lo",
    "FI_TCP_IFACE": "lo",
}
HYDRA_YIELDING = {
    "MPIR_CVAR_POLLS_BEFORE_YIELD": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "1",
}
OPEN_MPI_YIELDING = {"OMPI_MCA_mpi_yield_when_idle": "1"}
INTEL_YIELDING = {"I_MPI_PIN": "0", "I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1"}
OPEN_MPI_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

WEFT = "weft"
# Another build of Weft, which is compared with this one and never counts as a peer.
BASELINE = "baseline"
LIBRARIES = {
    WEFT: Library("Weft", paired=Launch("--bind-to core"), crowded=Launch("--bind-to none")),
    BASELINE: Library("Baseline", Launch("--bind-to core"), Launch("--bind-to none")),
    "openmpi": Library(
        "Open MPI",
        package="openmpi=5.0.11",
        paired=Launch("--bind-to core"),
        crowded=Launch("--bind-to none --oversubscribe", OPEN_MPI_YIELDING),
        environment={
            **LOOPBACK,
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,sm",
            "PRTE_MCA_if_include": "lo",
            **OPEN_MPI_AS_ROOT,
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
        yields=False,
        paired=Launch("-bind-to core"),
        crowded=Launch("-bind-to none", HYDRA_YIELDING),
        environment=LOOPBACK,
    ),
    # Without cross-memory attach, most rows of middle size are faster and the longest are slower.
    "mvapich-no-cma": Library(
        "MVAPICH (no CMA)",
        variant_of="mvapich",
        yields=False,
        paired=Launch("-bind-to core"),
        crowded=Launch("-bind-to none", HYDRA_YIELDING),
        environment={**LOOPBACK, "MPIR_CVAR_CH4_CMA_ENABLE": "0"},
    ),
    "impi_rt": Library(
        "Intel MPI",
        package="impi_rt=2021.17",
        headers_from="mpich",
        paired=Launch(environment={"I_MPI_PIN_DOMAIN": "core", "I_MPI_PIN_ORDER": "compact"}),
        crowded=Launch(environment=INTEL_YIELDING),
        environment={**LOOPBACK, "I_MPI_FABRICS": "shm", "I_MPI_HYDRA_IFACE": "lo"},
    ),
}

LINK = {"UCX_MEM_EVENTS": "no", "UCX_NET_DEVICES": "link0", "UCX_TLS": "tcp"}
# A host has one core, so the launchers have nothing to bind.
ONE_A_HOST = "--host alpha,beta --bind-to none"
TWO_A_HOST = "--host alpha:2,beta:2 --bind-to none"
HOSTS = ("alpha", "beta", *(f"host{index:02}" for index in range(2, 8)))
THREE_EACH = ",".join(f"{host}:3" for host in HOSTS)
THREE_A_HOST = f"--host {THREE_EACH} --bind-to none"


def weft_on_link(title: str) -> Library:
    return Library(title, Launch(ONE_A_HOST), Launch(TWO_A_HOST), LINK, spread=Launch(THREE_A_HOST))


def open_mpi_on_link(title: str, settings: dict[str, str]) -> Library:
    yielding = {**OPEN_MPI_YIELDING, "UCX_TLS": "tcp,sm"}
    return Library(
        title,
        variant_of="openmpi",
        paired=Launch(f"{ONE_A_HOST} -x UCX_*"),
        crowded=Launch(f"{TWO_A_HOST} -x UCX_*", yielding),
        spread=Launch(f"{THREE_A_HOST} -x UCX_*", yielding),
        environment={**LINK, **OPEN_MPI_AS_ROOT, "PRTE_MCA_if_include": "link0", **settings},
    )


def mpich_on_link(title: str, settings: dict[str, str]) -> Library:
    yielding = {**HYDRA_YIELDING, "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"}
    return Library(
        title,
        variant_of="mpich",
        paired=Launch("-hosts alpha,beta"),
        crowded=Launch("-hosts alpha:2,beta:2", yielding),
        spread=Launch(f"-hosts {THREE_EACH}", yielding),
        environment={**LINK, "HYDRA_IFACE": "link0", **settings},
    )


# It takes part only in the group of many hosts.
SPREAD_ONLY = "impi_rt-ofi"
# Neither of a peer's two ways across the link is the faster on every row, so both take part.
NETWORKED = {
    WEFT: weft_on_link("Weft"),
    BASELINE: weft_on_link("Baseline"),
    "openmpi-tcp": open_mpi_on_link(
        "Open MPI (tcp)",
        {
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,sm,tcp",
            "OMPI_MCA_btl_tcp_if_include": "link0",
        },
    ),
    "openmpi-ucx": open_mpi_on_link(
        "Open MPI (ucx)",
        {
            "OMPI_MCA_pml": "ucx",
            "OMPI_MCA_btl": "self",
            "OMPI_MCA_pml_ucx_tls": "any",
            "OMPI_MCA_pml_ucx_devices": "any",
        },
    ),
    "mpich-ofi": mpich_on_link(
        "MPICH (ofi)",
        {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "link0"},
    ),
    "mpich-ucx": mpich_on_link("MPICH (ucx)", {"MPIR_CVAR_CH4_NETMOD": "ucx"}),
    SPREAD_ONLY: Library(
        "Intel MPI (ofi)",
        variant_of="impi_rt",
        paired=Launch(),
        crowded=Launch(),
        spread=Launch(f"-hosts {','.join(HOSTS)} -ppn 3", INTEL_YIELDING),
        environment={
            "I_MPI_FABRICS": "shm:ofi",
            "I_MPI_HYDRA_IFACE": "link0",
            "FI_PROVIDER": "tcp",
            "FI_TCP_IFACE": "link0",
        },
    ),
}

# The names are those of ucx_perftest's tests.
BARE = {
    "tag": Library("UCX (tag)", Launch(), Launch(), LINK),
    "ucp_am": Library("UCX (am)", Launch(), Launch(), LINK),
}

TITLES = {name: library.title for name, library in {**LIBRARIES, **NETWORKED, **BARE}.items()}
