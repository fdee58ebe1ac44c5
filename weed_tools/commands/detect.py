"""weedctl detect"""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from weed_tools.commands._model_options import JsonFile, json_draft, model_outputs, write_json
from weed_tools.commands._pipeline_options import Device, Model

SMALLEST_TILE = 64


def command(
    source: Annotated[Path, typer.Argument(metavar="SRC", help="A picture, a folder of pictures, a video or a bag.")],
    model: Model = "soy",
    device: Device = "auto",
    threshold: Annotated[float | None, typer.Option(help="Least score of any box. Default: the model's.")] = None,
    json_file: JsonFile = None,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="Write annotated pictures to this folder.")] = None,
    tile: Annotated[
        int | None,
        typer.Option(min=0, help="Width of a tile in pixels; 0 for none. Default: tile drone-sized pictures."),
    ] = None,
    topic: Annotated[str | None, typer.Option(help="The image topic, in a bag that has several.")] = None,
) -> None:
    """Find crop plants and weeds, without ROS."""
    import cv2

    from weed_core.drawing import draw_detections
    from weed_core.errors import WeedError
    from weed_core.images import ANNOTATED, read_image
    from weed_detector import Detector
    from weed_detector.tiling import detect_tiled, spans_many_frames
    from weed_tools.sources import Source

    if tile and tile < SMALLEST_TILE:
        raise WeedError(f"--tile must be 0, or at least {SMALLEST_TILE} pixels")
    frames = Source(source, topic)
    detector = Detector(model, device, threshold, threshold)
    print(f"engine: {detector.engine.description}", file=sys.stderr)
    trained = detector.manifest.trained_on.picture_size or detector.manifest.input_size
    tile_size = (tile, max(tile * trained[1] // trained[0], 1)) if tile else trained
    boxes: list[dict[str, object]] = []
    count = 0
    with model_outputs(source, model) as outputs:
        draft = json_draft(outputs, json_file)
        for name, number, size, small, whole in frames.shrunk(detector.input_size, keep_whole=bool(out or tile)):
            where = {"frame": number} if name is None else {"file_name": name}
            if tile or (tile is None and name and spans_many_frames(*size, trained)):
                print(
                    f"{name or number}: in tiles of {tile_size[0]}×{tile_size[1]} pixels (see --tile)", file=sys.stderr
                )
                whole = read_image(frames.pictures[str(name)]) if whole is None else whole
                found = detect_tiled(detector, whole, tile_size)
            else:
                found = detector(small).scaled(size[0] / small.shape[1], size[1] / small.shape[0])
            xywh = found.xyxy.astype(float)
            xywh[:, 2:] -= xywh[:, :2]
            rows = zip(
                found.labels.tolist(), found.scores.astype(float).round(5).tolist(), xywh.round(2).tolist(), strict=True
            )
            boxes += [{**where, "label": label, "score": score, "bbox": box} for label, score, box in rows]
            count += 1
            if out and whole is not None:
                # The added ending keeps these from ever replacing the user's own pictures.
                path = outputs.file(out / f"{name or f'{number:06}'}{ANNOTATED}")
                path.write_bytes(cv2.imencode(".jpg", draw_detections(whole, found))[1].tobytes())
        write_json(draft, boxes)
    labels = Counter(box["label"] for box in boxes)
    print(f"{count} frames: {labels['crop']} crop plants, {labels['weed']} weeds")
    frames.require_all_read()
