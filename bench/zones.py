"""How near simulated spray comes to a no-spray zone and the field's boundary.

python bench/zones.py
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "test/support"))
from zoned_field import drive_past_a_pond

DRIVES = ((0.02, 24), (2.0, 80))  # the fixes' standard deviation and the drive's length, in metres


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds, least = range(parser.parse_args().seeds), np.inf
    print("| Fixes | Drive | Pulses | Least gap | Median gap | Ground tended |\n" + "| --- " * 6 + "|")
    for sigma, length in DRIVES:
        with tempfile.TemporaryDirectory() as folder:
            totals, wet, gaps = zip(*(drive_past_a_pond(Path(folder), sigma, length, n) for n in seeds), strict=True)
        pulses, least = sum(each.shape[1] for each in wet), min(least, *gaps)
        tended = sum(each.area_tended for each in totals) / sum(each.area_covered for each in totals)
        print(f"| {sigma:g} m | {length} m | {pulses} | {min(gaps):.2f} m | {np.median(gaps):.2f} m | {tended:.0%} |")
    if least <= 0:
        sys.exit("spray landed on forbidden ground")


if __name__ == "__main__":
    main()
