"""Slurm on the test cluster's hosts. Its files and logs are in the cluster's folder."""

from __future__ import annotations

import os
import subprocess
import time

from cluster_hosts import FOLDER, HOSTS, cpus_of, on, run

PATIENCE = 60


def configuration(split_cpus: bool) -> str:
    settings = {
        "ClusterName": "weft",
        "SlurmctldHost": HOSTS[0],
        "SlurmUser": "root",
        "AuthInfo": f"socket={FOLDER}/munge.socket",
        "MailProg": "/bin/true",
        "StateSaveLocation": FOLDER / "controller",
        "SlurmctldLogFile": FOLDER / "slurmctld.log",
        "SlurmctldPidFile": FOLDER / "slurmctld.pid",
        "SlurmdSpoolDir": FOLDER / "%n" / "spool",
        "SlurmdLogFile": FOLDER / "slurmd-%n.log",
        "SlurmdPidFile": FOLDER / "slurmd-%n.pid",
        "TmpFS": FOLDER / "%n" / "tmp",
        "ProctrackType": "proctrack/linuxproc",
        # Slurm's binding would hand both hosts the machine's first CPUs.
        "TaskPlugin": "task/none" if split_cpus else "task/affinity",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "sched_min_interval=0,batch_sched_delay=0,sched_interval=1",
        "KillWait": 1,
        "ReturnToService": 2,
        "NodeName": f"{','.join(HOSTS)} CPUs={len(cpus_of(HOSTS[0], split_cpus))}",
        "PartitionName": "both Nodes=ALL Default=YES",
    }
    return "".join(f"{name}={value}\n" for name, value in settings.items())


def start_munge() -> None:
    key = FOLDER / "munge.key"
    key.touch(mode=0o600)
    key.write_bytes(os.urandom(128))
    files = [f"--{kind}-file={FOLDER}/munge.{kind}" for kind in ("key", "log", "pid", "seed")]
    run("munged", "--origin=127.0.0.1", f"--socket={FOLDER}/munge.socket", *files)


def wait_until_idle() -> None:
    deadline = time.monotonic() + PATIENCE
    ask = on(HOSTS[0], "sinfo", "--noheader", "--Node", "--format=%T")
    while subprocess.run(ask, capture_output=True).stdout.split() != [b"idle"] * len(HOSTS):
        if time.monotonic() > deadline:
            logs = "".join(log.read_text() for log in FOLDER.glob("*.log"))
            raise RuntimeError(f"Slurm did not start:\n{logs}")
        time.sleep(0.05)


def start(split_cpus: bool) -> None:
    """Returns once all hosts take jobs, with SLURM_CONF set."""
    (FOLDER / "slurm.conf").write_text(configuration(split_cpus))
    # No cgroups are used, but slurmd fails if it must guess their version from a bare /sys.
    (FOLDER / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    os.environ["SLURM_CONF"] = str(FOLDER / "slurm.conf")
    start_munge()
    run(*on(HOSTS[0], "slurmctld", "-i"))
    for host in HOSTS:
        run(*on(host, "slurmd"))
    wait_until_idle()
