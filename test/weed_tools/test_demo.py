import re
import sys

import cv2
import numpy as np
import pytest
from field_drive import alive, children
from weed_msgs.msg import SprayerStatus, ValveStatus

from weed_core.errors import WeedError
from weed_sprayer.geometry.rig import load_rig
from weed_tools.demo.drive import Observed, Route
from weed_tools.demo.field import GeneratedField
from weed_tools.demo.pictures import Pictures
from weed_tools.demo.score import DemoScore


def start_demo(graph, out, *options):
    return graph.run(sys.executable, "-m", "weed_tools.cli", "demo", "--out", out, *options)


def finish(graph, demo, watching=None):
    """On a slow machine the demo outlasts one `until`."""
    spins = iter(range(1, 10**6))
    for _ in range(100):
        graph.until(lambda: demo.process.poll() is not None or next(spins) % 300 == 0, watching, period=0.5)
    assert demo.process.poll() == 0, demo.output


def test_the_demo_sprays_the_generated_weeds_and_a_live_sprayer_hears_nothing_of_it(graph, tmp_path):
    root = {"__ns": "/"}
    graph.start("weed_sprayer.sprayer_node", root, crop="soy")
    graph.start("weed_sprayer.valves_node", root)
    statuses, valves = graph.collect(SprayerStatus, "/sprayer_status"), graph.collect(ValveStatus, "/valve_status")
    graph.until(lambda: statuses and valves)
    node, names = graph.node, set()

    def note_what_the_demo_uses():
        for name, namespace in node.get_node_names_and_namespaces():
            for kind in ("publisher", "subscriber", "service", "client") if namespace.startswith("/demo_") else ():
                try:
                    used = getattr(node, f"get_{kind}_names_and_types_by_node")(name, namespace)
                except RuntimeError:  # it has just left
                    continue
                names.update((namespace, name, topic) for topic, _ in used)

    demo = start_demo(graph, tmp_path)
    finish(graph, demo, note_what_the_demo_uses)

    sprayed, clear = map(int, re.search(r"Sprayed +(\d+) of (\d+) clear", demo.output).groups())
    hit, crop = map(int, re.search(r"Crop hit +(\d+) of (\d+)", demo.output).groups())
    assert clear >= 30 and sprayed >= 0.8 * clear and hit <= 0.02 * crop, demo.output
    assert all(f"ms  {stage}" in demo.output for stage in ("detector", "classifier", "sprayer", "valves"))
    assert "These pictures are generated" in (tmp_path / "report.html").read_text()
    assert "driver recording" in (tmp_path / "nodes.log").read_text()

    assert {re.sub(r"^player_\d+$", "player", name) for _, name, _ in names} == {
        "detector",
        "classifier",
        "sprayer",
        "valves",
        "player",
    }
    assert [topic for namespace, _, topic in names if not topic.startswith(namespace + "/")] == []
    for status in statuses:
        reasons = " ".join(status.reasons)
        assert not status.armed and "no odometry" in reasons and "no camera_info" in reasons
    assert not any(status.switched_nozzle for status in valves)


def test_real_pictures_go_through_all_four_nodes(graph, shared_data, tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    for number, path in enumerate(sorted((shared_data / "soy/test").glob("20230103-GX010195*.jpg"))[::4][:5]):
        (folder / f"<b>{number}.jpg").write_bytes(path.read_bytes())
    (folder / "cut.jpg").write_bytes(path.read_bytes()[:3000])
    demo = start_demo(graph, tmp_path, "--source", folder)
    finish(graph, demo)
    page = (tmp_path / "report.html").read_text()
    assert len(re.findall(r"<figcaption>&lt;b&gt;\d.jpg: \d+ weed and [1-9]\d* crop boxes", page)) == 5
    assert "generated" not in page and "cut.jpg is truncated" in demo.output


def test_ctrl_c_leaves_no_process_behind(graph, tmp_path):
    demo = start_demo(graph, tmp_path, "--length", 2)
    graph.until(lambda: (tmp_path / "nodes.log").exists() and "driver" in (tmp_path / "nodes.log").read_text())
    nodes = children(demo.process.pid)
    assert demo.interrupt() != 0
    assert len(nodes) == 3 and not any(map(alive, nodes)) and "Traceback" not in demo.output


def test_the_score_goes_by_where_the_valves_really_opened():
    field, rig = GeneratedField(length=1.0), load_rig()
    route = Route(field.strip, rig)
    weed, soy = next(filter(field.is_clear_of_crop, field.weeds)), field.crop[0]

    def score(plant, late=0.0):
        start = next(route.arrivals()).time * 1e-9
        over_it = start + (plant.place.real - route.vehicle_at(start)) / route.speed - rig.timing.open_lead + late
        nozzle = int(np.abs(rig.boom.nozzle_y - plant.place.imag).argmin())
        box = type("Boxes", (), {"labels": np.array(["weed"]), "xyxy": np.array([box_of(weed)])})
        switches = [(nozzle, True, over_it - 0.005), (nozzle, False, over_it + 0.005)]
        return DemoScore(field, route, rig, Observed(detections={0: box}, switches=switches))

    def box_of(plant):
        pixel = np.array([0.55 - plant.place.imag, field.strip.frame_length - plant.place.real]) * 864 / 1.1
        return [*(pixel - 30), *(pixel + 30)]

    assert score(weed).found == score(weed).sprayed == [weed] and not score(weed).crop_hit
    assert not score(weed, late=0.03).sprayed
    assert score(soy).crop_hit >= 1


def test_each_picture_is_one_whole_frame_of_the_drive_whatever_its_shape(tmp_path):
    for name, shape in {"1": (600, 800), "2": (1200, 1600), "3": (900, 300)}.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.full((*shape, 3), 10 * int(name), np.uint8))
    route = Route(Pictures(tmp_path, 10).strip, load_rig())
    first, second, upright = (route.strip.view(route.camera_at(n * route.per_picture)) for n in range(3))
    assert first.shape == (648, 864, 3) and (first == 10).all() and (second == 20).all()
    assert (upright[:, 330:530] == 30).all() and (upright[:, :300] != 30).all()


def test_a_long_video_is_sampled_from_end_to_end(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "drive.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (64, 36))
    for _ in range(50):
        video.write(np.full((36, 64, 3), 99, np.uint8))
    video.release()
    pictures = Pictures(tmp_path / "drive.avi", 8)
    assert pictures.offered == 50 and pictures.names == [f"frame {number}" for number in range(0, 50, 8)]
    with pytest.raises(WeedError, match="does not exist"):
        Pictures(tmp_path / "nowhere", 8)
