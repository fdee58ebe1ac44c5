import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from weed_core.engines.choice import choose_device, cuda_obstacle
from weed_core.errors import WeedError
from weed_core.resources import shipped_models
from weed_detector import Detector


@pytest.fixture
def model(tmp_path):
    shutil.copytree(shipped_models() / "soy" / "detector", tmp_path / "mine" / "detector")
    return tmp_path / "mine"


def test_shipped_models_stay_under_110_megabytes():
    assert 0 < sum(path.stat().st_size for path in shipped_models().rglob("*")) < 110e6


def test_a_missing_model_names_the_shipped_ones():
    with pytest.raises(WeedError, match=r"'beet' is neither a folder nor a shipped model \(bean, maize, plants, soy"):
        Detector("beet")


def test_a_truncated_graph_is_called_corrupt(model):
    graph = model / "detector" / "int8.onnx"
    graph.write_bytes(graph.read_bytes()[:-100])
    with pytest.raises(WeedError, match=r"int8\.onnx is corrupt"):
        Detector(model, "cpu")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"threshold": 3}, "threshold"),
        ({"kind": "classifier"}, "kind"),
        ({"treshold": 0.3}, "treshold"),
        ({"architecture": {"backbone": "large"}}, "do not fit the architecture"),
    ],
)
def test_a_bad_manifest_gets_one_line_with_the_cause(model, change, cause):
    manifest = model / "detector" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(WeedError, match=cause) as error:
        Detector(model, "torch-cpu")
    assert "\n" not in str(error.value)


def test_a_manifest_saved_by_a_windows_editor_still_loads(model):
    manifest = model / "detector" / "manifest.json"
    manifest.write_bytes(manifest.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert Detector(model, "cpu").manifest.crop == "soy"


@pytest.mark.parametrize(
    "frame", [None, np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8)]
)
def test_what_is_not_a_bgr_frame_is_refused(frame):
    with pytest.raises(WeedError, match="a frame must be"):
        Detector("soy", "cpu")(frame)


@pytest.mark.skipif(not cuda_obstacle(), reason="this machine has CUDA")
def test_without_cuda_auto_says_why_and_asking_for_it_is_an_error():
    assert choose_device("auto") == ("cpu", cuda_obstacle())
    with pytest.raises(WeedError, match="'cuda' was asked for, but"):
        choose_device("cuda")


def test_the_cpu_path_loads_neither_torch_nor_telemetry():
    script = (
        "import sys, numpy, weed_classifier, weed_detector\n"
        "frame = numpy.zeros((48, 64, 3), 'uint8')\n"
        "weed_detector.Detector('soy', 'cpu')(frame), weed_classifier.Classifier('soy', 'cpu')(frame)\n"
        "print([name for name in ('torch', 'openvino_telemetry', 'openvino') if sys.modules.get(name)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "['openvino']"
