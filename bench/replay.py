"""Speed and peak memory of `weedctl replay`, on a generated bag and on one ten times as long."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in (".", "test/support")]


def write(path, seconds, storage, encoding):
    from drive_bag import drive, write_bag

    write_bag(path, drive(seconds, encoding=encoding), storage)


def measure(bag):
    """The summary's line on frames, and the peak resident memory in MB."""
    child = subprocess.Popen([sys.executable, "-m", "weed_tools.cli", "replay", bag], stdout=subprocess.PIPE, text=True)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"the replay of {bag} failed")
    return re.search(r"Frames +(.*)", output)[1], usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="length of the shorter bag")
    parser.add_argument("--storage", choices=["mcap", "sqlite3"], default="mcap")
    parser.add_argument("--encoding", default="rgb8", help="such as rgb8, bayer_rggb8 or jpeg")
    arguments = parser.parse_args()
    print("| Bag | Frames | Peak memory |\n| --- | --- | --- |")
    for seconds in (arguments.seconds, 10 * arguments.seconds):
        with tempfile.TemporaryDirectory() as folder:
            bag = Path(folder, "bag")
            # Linux counts this process's peak towards its children's, so it must stay small.
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write, bag, seconds, arguments.storage, arguments.encoding).result()
            size = sum(file.stat().st_size for file in bag.iterdir()) / 2**20
            frames, memory = measure(bag)
            print(f"| {seconds:g} s, {size:.0f} MB | {frames} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
