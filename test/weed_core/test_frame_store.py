import time

from weed_core.frame_store import FrameStore


def test_spare_time_leaves_out_what_the_detector_took():
    store = FrameStore()
    store.put("left", 1, "picture", detecting_seconds=40)
    store.put("right", 1, "picture", detecting_seconds=60)
    assert time.monotonic() - 100 <= store.spare_time() <= time.monotonic() - 100
