import copy

import pytest
import torch

from weed_core.engines.torch_engine import fold_batch_norms
from weed_core.manifest import DetectorArchitecture
from weed_detector.boxes import anchor_grid
from weed_detector.network import McYoloV4


@pytest.mark.parametrize(("attention", "published"), [("none", 11.32e6), ("cbam", 11.53e6)])
def test_the_parameter_count_is_the_papers(attention, published):
    network = McYoloV4(DetectorArchitecture(attention=attention, crop_mask=False))
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(published, rel=0.01)


@pytest.mark.parametrize(
    ("backbone", "attention", "stride"),
    [("minimal", "cbam", 4), ("small", "cbam", 8), ("large", "se", 8), ("cspdarknet53", "eca", 4)],
)
def test_each_variant_gives_a_row_an_anchor_and_survives_folding(backbone, attention, stride):
    torch.manual_seed(0)
    network = McYoloV4(
        DetectorArchitecture(backbone=backbone, attention=attention, widths=(16, 16, 16), mask_stride=stride)
    )
    images = 255 * torch.rand(2, 3, 64, 96)
    with torch.no_grad():
        network(images)
        rows, masks, features = network.eval()(images)
        folded = fold_batch_norms(copy.deepcopy(network))
        torch.testing.assert_close(folded(images), (rows, masks, features), atol=1e-3, rtol=1e-3)
    assert rows.shape == (2, len(anchor_grid([(1, 1)] * 9, 96, 64)), 7) and masks.shape == (
        2,
        2,
        64 // stride,
        96 // stride,
    )
    assert features.shape[2:] == (4, 6)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in folded.modules())
