"""Times several contenders in turns, so that a change in the machine's speed falls on all alike."""

import itertools
import os
import platform
import re
import time
from pathlib import Path

import numpy as np

ROUNDS = 7
SETTLE_SECONDS = 0.05


def processor():
    name = re.search(r"model name\s*: (.*)", cpuinfo := Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else platform.machine()}{', VNNI' * ('vnni' in cpuinfo)}"


def megabytes_of(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def processor_seconds_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def median_seconds(call, inputs, seconds):
    times, deadline = [], time.perf_counter() + seconds
    for item in itertools.cycle(inputs):
        started = time.perf_counter()
        call(item)
        times.append(time.perf_counter() - started)
        if started > deadline and len(times) >= 3:
            return float(np.median(times))


def in_turns(contenders, rounds=ROUNDS):
    """Each contender is a function that gives one measurement. Returns each one's measurements, round by round."""
    results = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, measure in contenders.items():
            # The last contender's threads may still be spinning.
            time.sleep(SETTLE_SECONDS)
            results[name].append(measure())
    return {name: np.array(values[1:]) for name, values in results.items()}


def print_ratios(title, results):
    """The first contender is ours. Ratios are medians over the rounds, with the lowest and the highest."""
    (name, ours), *others = results.items()
    print(f"{title}\n  {name:<44}{1000 * np.median(ours):9.2f} ms")
    for name, theirs in others:
        ratios = theirs / ours
        spread = f"{np.median(ratios):.2f}×" + f" ({ratios.min():.2f}–{ratios.max():.2f})" * (len(ratios) > 1)
        print(f"  {name:<44}{1000 * np.median(theirs):9.2f} ms  {spread}", flush=True)
