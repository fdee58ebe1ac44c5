"""Peak memory of `weedctl train detector` on a COCO set, and on one with ten times its training pictures."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EPOCHS = 3  # of the smaller set, which is enough to fill the picture cache


def enlarge(data, copies, folder):
    shutil.copytree(data / "val", folder / "val")
    coco = json.loads(next((data / "train").glob("*.json")).read_bytes())
    images, plants = [], []
    (folder / "train").mkdir()
    for copy in range(copies):
        for image in coco["images"]:
            images.append(image | {"id": image["id"] * copies + copy, "file_name": f"{copy}-{image['file_name']}"})
            shutil.copy(data / "train" / image["file_name"], folder / "train" / images[-1]["file_name"])
        plants += [p | {key: p[key] * copies + copy for key in ("id", "image_id")} for p in coco["annotations"]]
    (folder / "train" / "labels.json").write_text(json.dumps(coco | {"images": images, "annotations": plants}))
    return len(images)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with train and val folders")
    parser.add_argument("--crop", required=True)
    arguments = parser.parse_args()
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            data, out = Path(scratch, "data"), Path(scratch, "model")
            pictures = enlarge(arguments.data, copies, data)
            options = ["--crop", arguments.crop, "--out", out, "--epochs", str(EPOCHS / copies)]
            command = [sys.executable, "-m", "weed_tools.cli", "train", "detector", data, *options]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
            if status:
                sys.exit("training failed")
            print(f"{pictures} pictures: {usage.ru_maxrss / 1024:.0f} MB at the peak", flush=True)


if __name__ == "__main__":
    main()
