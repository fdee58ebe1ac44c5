"""The teacher: a frozen DINOv2 that describes each patch of a picture. It never runs on the machine."""

from __future__ import annotations

import math
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file

from weed_core.disk_cache import DiskCache
from weed_core.errors import WeedError
from weed_core.images import Bgr
from weed_training.precision import autocast_for

Features = NDArray[np.float16]  # rows, columns, channels

DEFAULT_TEACHER = "timm/vit_small_patch14_reg4_dinov2.lvd142m"
WEIGHTS = "model.safetensors"
PATCH = 14  # px
PATCHES = 64 * 36
MAX_ENLARGEMENT = 2.0
# Of the network's depth: the middle knows texture, and the end what a thing is.
TAPS = (0.5, 0.75, 1.0)
FEATURES = DiskCache("teacher", 2 << 30)
# timm's name for the DINOv2 with registers of each width.
ARCHITECTURES = {width: f"vit_{size}_patch14_reg4_dinov2" for width, size in ((384, "small"), (768, "base"))}


def find_weights(teacher: str) -> Path:
    """Of a folder, or of a name on the model hub, which is asked only for what has not been fetched before."""
    folder = Path(teacher).expanduser()
    if folder.is_dir():
        if not (folder / WEIGHTS).is_file():
            raise WeedError(f"the teacher's folder {folder} holds no {WEIGHTS}")
        return folder / WEIGHTS
    try:
        cached = try_to_load_from_cache(teacher, WEIGHTS)
        return Path(cached if isinstance(cached, str) else hf_hub_download(teacher, WEIGHTS))
    except Exception as error:  # its kinds differ between the library's versions and their HTTP clients
        raise WeedError(
            f"the teacher '{teacher}' is no folder, and cannot be fetched ({type(error).__name__}): on any computer "
            f"with a network, download {WEIGHTS} from the Hugging Face model {DEFAULT_TEACHER}, "
            "put it in a folder here, and give --teacher FOLDER"
        ) from error


class Teacher:
    """Features cost seconds a picture, so they are kept on disk, by the picture's pixels. Threads may share one."""

    def __init__(self, teacher: str, device: torch.device) -> None:
        weights = find_weights(teacher or DEFAULT_TEACHER)
        try:
            state = load_file(weights)
            network: Any = timm.create_model(ARCHITECTURES[state["pos_embed"].shape[-1]], dynamic_img_size=True)
            network.load_state_dict(state)
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise WeedError(f"{weights} is not timm's small or base DINOv2 with registers, or is cut short") from error
        self._network, self._device = network.eval().to(device), device
        self._taps = [round(share * len(network.blocks)) - 1 for share in TAPS]
        self._identity = state["norm.weight"].float().numpy().tobytes() + repr(self._taps).encode()
        self._running = threading.Lock()

    def __call__(self, bgr: Bgr) -> Features:
        height, width = bgr.shape[:2]
        scale = min(math.sqrt(PATCHES / (width * height)), MAX_ENLARGEMENT / PATCH)
        size = [max(round(side * scale), 1) * PATCH for side in (width, height)]
        small = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA if size[0] < width else cv2.INTER_CUBIC)
        key = self._identity + repr(size).encode() + small.tobytes()
        if stored := FEATURES.get(key):
            return np.frombuffer(stored, np.float16).reshape(size[1] // PATCH, size[0] // PATCH, -1)
        with self._running:
            features = self.describe(np.asarray(small, np.uint8))
        FEATURES.put(key, features.tobytes())
        return features

    @torch.no_grad()
    def describe(self, bgr: Bgr) -> Features:
        """Past the cache, of a picture whose sides are whole patches."""
        mean, std = (self._network.pretrained_cfg[key] for key in ("mean", "std"))
        rgb = ((bgr[..., ::-1] / 255 - mean) / std).astype(np.float32)
        with autocast_for(self._device):
            maps = self._network.forward_intermediates(
                torch.from_numpy(rgb).permute(2, 0, 1)[None].to(self._device),
                self._taps,
                norm=True,
                intermediates_only=True,
            )
        return np.asarray(torch.cat(maps, 1)[0].permute(1, 2, 0).half().contiguous().cpu().numpy())
