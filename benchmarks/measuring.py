"""What the benchmarks share. Import it first: it holds the libraries to one thread."""

import os
import resource
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import psutil

os.environ["OPENBLAS_NUM_THREADS"] = "1"


class Cost(NamedTuple):
    """Of a command and all its children. Memory is their proportional set size."""

    wall_s: float
    peak_mb: float


class Times(NamedTuple):
    """Of a command and the children that it waited for. CPU time is user plus system."""

    wall_s: float
    cpu_s: float


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def median_s(function, cases):
    """The median time of a call, after one that warms it up."""
    function(*cases[0])
    times_s = []
    for case in cases:
        began_s = time.perf_counter()
        function(*case)
        times_s.append(time.perf_counter() - began_s)
    return statistics.median(times_s)


def timed(command, **popen_options):
    """Run a command to its end. Unlike `quake`, this does not poll, so it suits short ones."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    began_s = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False, **popen_options)
    wall_s = time.perf_counter() - began_s
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stderr.decode()
    return Times(wall_s, after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime)


def quake(*words, watch=lambda: None):
    """Run a command in a process of its own."""
    command = [sys.executable, "-m", "quake_bringup", *map(str, words)]
    began_s, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        except psutil.Error:
            continue
        watch()
        time.sleep(0.2)
    assert process.returncode == 0, process.stderr.read().decode()
    return Cost(time.perf_counter() - began_s, peak / 1e6)
