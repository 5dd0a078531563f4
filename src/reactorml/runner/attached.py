"""This process's supervisors. Each runs one case after another, as Python is slow to start."""

import os
import select
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from reactorml.errors import InputError
from reactorml.runner import supervisor

SUPERVISOR = [sys.executable, "-I", "-S", supervisor.__file__]
WATCH_SECONDS = 0.2


class _Attached:
    """In its own session, it survives whatever kills this process's group, and sees the hang-up."""

    def __init__(self) -> None:
        self.line, far_end = socket.socketpair()
        with far_end:
            self.process = subprocess.Popen(
                [*SUPERVISOR, "attached"],
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )

    def hang_up(self) -> None:
        with suppress(OSError):
            self.line.shutdown(socket.SHUT_WR)

    def close(self) -> str:
        """Wait for its end, and return the last line of its complaint."""
        self.hang_up()
        problem = self.process.communicate()[1]
        self.line.close()
        return problem.decode(errors="replace").strip().rpartition("\n")[2]


_idle: list[_Attached] = []
_busy: set[_Attached] = set()


def supervise(folder: Path, held: BinaryIO, unwanted: Callable[[], bool]) -> bool:
    """Run a written case, and stop it if it becomes `unwanted`.

    The supervisor shares the lock `held`, and so keeps it until the case has stopped, even if
    this process dies. Returns False if the supervisor was killed, so that the case may live on.
    """
    try:
        attached = _idle.pop()
    except IndexError:
        attached = _Attached()
    _busy.add(attached)
    answer = b""
    with suppress(ConnectionError):  # a signal ended it while it was idle
        socket.send_fds(attached.line, [os.fsencode(folder)], [held.fileno()])
        waiting = select.poll()
        waiting.register(attached.line, select.POLLIN)
        while not waiting.poll(1000 * WATCH_SECONDS):
            if unwanted():
                attached.hang_up()
        answer = attached.line.recv(1)
    _busy.discard(attached)
    if answer:
        _idle.append(attached)
        return True
    problem = attached.close()
    if attached.process.returncode > 0:
        raise InputError(problem)
    return attached.process.returncode == 0


def dismiss_supervisors() -> None:
    """Stop the cases that are under way, and wait until no supervisor is left."""
    stopping = list(_busy)
    for attached in stopping:
        attached.hang_up()
    for attached in stopping:
        attached.process.wait()
    while _idle:
        _idle.pop().close()
