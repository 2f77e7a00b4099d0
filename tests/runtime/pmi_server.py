"""A PMI-1 server that allows only what Flux's RFC 13 promises, and counts each rank's requests."""

from __future__ import annotations

import collections
import contextlib
import os
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence

PATIENCE = 60


class Server:
    """`answers` replaces the reply to a command. An empty one closes the connection."""

    def __init__(
        self,
        size: int,
        mapping: str = "",
        value_bytes: int = 1024,
        answers: Mapping[str, str] | None = None,
    ) -> None:
        self.size = size
        self.value_bytes = value_bytes
        self.answers = answers or {}
        self.visible = {"PMI_process_mapping": mapping} if mapping else {}
        self.pending: dict[str, str] = {}
        self.waiting: list[socket.socket] = []
        self.lock = threading.Lock()
        self.requests = [collections.Counter[str]() for _ in range(size)]
        self.fetched = [
            set[str]() for _ in range(size)
        ]  # the keys of other ranks that each has got

    def enter_barrier(self, connection: socket.socket) -> None:
        self.waiting.append(connection)
        if len(self.waiting) == self.size:
            self.visible.update(self.pending)
            while self.waiting:
                self.waiting.pop().sendall(b"cmd=barrier_out rc=0\n")

    def put(self, key: str, value: str) -> str:
        if len(key) >= 64 or len(value) >= self.value_bytes or key in self.pending:
            return "cmd=put_result rc=1"
        self.pending[key] = value
        return "cmd=put_result rc=0"

    def answer(self, words: Mapping[str, str]) -> str:
        if words["cmd"] == "put":
            return self.put(words["key"], words["value"])
        if words["cmd"] == "get" and words["key"] in self.visible:
            return f"cmd=get_result rc=0 value={self.visible[words['key']]}"
        return {
            "init": "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1",
            "get_maxes": f"cmd=maxes kvsname_max=64 keylen_max=64 vallen_max={self.value_bytes}",
            "get_my_kvsname": f"cmd=my_kvsname rc=0 kvsname=test-{os.getpid()}-{id(self)}",
            "get_appnum": "cmd=appnum rc=0 appnum=0",
            "get_universe_size": f"cmd=universe_size rc=0 size={self.size}",
            "get": "cmd=get_result rc=1",
            "lookup_name": "cmd=lookup_result rc=1",
            "publish_name": "cmd=publish_result rc=1",
            "finalize": "cmd=finalize_ack rc=0",
        }.get(words["cmd"], "")

    def serve(self, rank: int, connection: socket.socket) -> None:
        with contextlib.suppress(ConnectionError), connection, connection.makefile() as lines:
            for line in lines:
                words = dict(word.split("=", 1) for word in line.split())
                command = words["cmd"]
                with self.lock:
                    self.requests[rank][command] += 1
                    if command == "get" and words["key"] in self.pending:
                        self.fetched[rank].add(words["key"])
                    if command == "barrier_in" and command not in self.answers:
                        self.enter_barrier(connection)
                        continue
                    reply = self.answers[command] if command in self.answers else self.answer(words)
                    if not reply:
                        return
                    connection.sendall(f"{reply}\n".encode())

    def run(
        self, words: Sequence[object], env: Mapping[str, str] | None = None
    ) -> list[subprocess.CompletedProcess[str]]:
        """Runs the job's ranks to their ends. `env` adds to their environment."""
        with contextlib.ExitStack() as stack:
            ranks = []
            for rank in range(self.size):
                ours, theirs = socket.socketpair()
                offer = {"PMI_FD": theirs.fileno(), "PMI_RANK": rank, "PMI_SIZE": self.size}
                with theirs:
                    process = subprocess.Popen(
                        [str(word) for word in words],
                        env={**os.environ, **{n: str(v) for n, v in offer.items()}, **(env or {})},
                        pass_fds=[theirs.fileno()],
                        stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE,
                        text=True,
                    )
                ranks.append(stack.enter_context(process))
                stack.callback(process.kill)
                threading.Thread(target=self.serve, args=(rank, ours), daemon=True).start()
            outputs = [process.communicate(timeout=PATIENCE) for process in ranks]
        return [
            subprocess.CompletedProcess(process.args, process.returncode, *output)
            for process, output in zip(ranks, outputs, strict=True)
        ]
