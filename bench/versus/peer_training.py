"""Trains YOLO26n from random weights by its default recipe, with batch 16 and vertical flips."""

import os
import sys
from pathlib import Path


def main(data, side, epochs, out):
    import torch
    from ultralytics import YOLO

    model, out = YOLO("yolo26n.yaml"), Path(out)
    # Left alone, it would keep one core idle.
    model.add_callback("on_train_epoch_start", lambda _: torch.set_num_threads(len(os.sched_getaffinity(0))))
    recipe = {"imgsz": int(side), "epochs": int(epochs), "batch": 16, "flipud": 0.5, "pretrained": False}
    model.train(data=data, device="cpu", plots=False, project=out.parent, name=out.name, **recipe)


if __name__ == "__main__":
    main(*sys.argv[1:])
