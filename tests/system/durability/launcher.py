"""Runs reactorml commands in forks of one process, which spares each the seconds of its imports.

A line on standard input is a JSON list of jobs to run at once, and the answer is a line of their
outcomes. `Job` and `Outcome` in conftest.py describe the fields.
"""

import atexit
import ctypes
import gc
import json
import os
import resource
import signal
import sys
import tempfile
import traceback
from collections import Counter

from reactorml.cli.app import main
from reactorml.files.outputs import swapping

# The innermost of these functions on the stack names the part of a training that is under way.
PHASES = {
    "run_study": "training",
    "upload": "upload",
    "swap_in": "swap",
    "output_folder": "staging",
    "add": "version",
    "challenge": "promotion",
}
STEPS = {
    "reactorml": {"fit", "_exchange", "_duplicate"},
    "pathlib": {"mkdir", "write_bytes", "rename", "replace", "unlink"},
    "shutil": {"copyfile", "rmtree"},
}
ANY_STEP = set().union(*STEPS.values())
MOMENTS_MARK = "\nMoments: "


def is_moment(frame):
    """Whether a call is about to fit a model, or to change a file, a database or a server."""
    name = frame.f_code.co_name
    if name == "do_commit":
        return frame.f_locals["dbapi_connection"].in_transaction
    if name == "http_request":
        return frame.f_locals["method"] != "GET"
    return name in ANY_STEP and name in STEPS.get(frame.f_globals["__name__"].split(".")[0], ())


def phase_of(frame):
    while frame:
        if frame.f_code.co_name in PHASES and frame.f_globals["__name__"].startswith("reactorml."):
            return PHASES[frame.f_code.co_name]
        frame = frame.f_back
    return "record"


def watch(moments, kill_at, victim):
    def trace(frame, event, argument):
        if is_moment(frame):
            phase = phase_of(frame)
            if kill_at == [phase, moments[phase]]:
                os.killpg(victim or os.getpid(), signal.SIGKILL)
            moments[phase] += 1

    sys.settrace(trace)


def join_mounts(pid):
    for kind in ("user", "mnt"):
        if ctypes.CDLL(None).setns(os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY), 0):
            raise OSError(f"Cannot join the {kind} namespace of process {pid}")


def run(job):
    """Run a command in this process, and return its exit status."""
    if job["mounts_of"]:
        join_mounts(job["mounts_of"])
    os.chdir(job["cwd"])
    os.environ.clear()
    os.environ.update(job["env"])
    tempfile.tempdir = None
    if job["largest_file"] is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (job["largest_file"],) * 2)
    if not job["can_exchange"]:
        swapping.RENAME_EXCHANGE = 1 << 30  # unknown to the kernel, which refuses it as NFS does
    sys.argv = ["reactorml", *job["arguments"]]
    moments = Counter()
    if job["kill_at"] is not None:
        watch(moments, job["kill_at"], job["victim"])
    try:
        main()
    except SystemExit as ending:
        return ending.code
    finally:
        sys.settrace(None)
        if job["kill_at"] is not None:
            print(MOMENTS_MARK, json.dumps(moments))


def start(job):
    reader, writer = os.pipe()
    if pid := os.fork():
        os.close(writer)
        return pid, reader
    status = 70
    try:
        os.setpgid(0, 0)
        signal.alarm(600)  # a command that hangs must fail its test, and not outlive it
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        atexit._clear()
        status = run(job)
        atexit._run_exitfuncs()
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)


def finish(pid, reader):
    with os.fdopen(reader) as pipe:
        output, _, moments = pipe.read().partition(MOMENTS_MARK)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return {
        "status": status,
        "output": output,
        "moments": json.loads(moments.split("\n")[0] or "{}"),
    }


if __name__ == "__main__":
    # The first command runs here, and so imports what the others need.
    (first,) = json.loads(input())
    print(json.dumps([{"status": run(first), "output": "", "moments": {}}]), flush=True)
    gc.freeze()
    for line in sys.stdin:
        children = [start(job) for job in json.loads(line)]
        print(json.dumps([finish(*child) for child in children]), flush=True)
