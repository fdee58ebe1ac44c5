"""`weedctl demo --cab`, and with it what the page does to our own detector."""

import json
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from cab_client import first, request
from cab_page import printed_link
from field_drive import alive, children
from waiting import eventually

from weed_core.resources import shipped_models


def test_the_demos_page_shows_the_field_records_it_and_takes_another_model(graph, tmp_path):
    own = tmp_path / "home/weed_detector/models/mine"
    shutil.copytree(shipped_models() / "soy/detector", own / "detector")
    command = [sys.executable, "-m", "weed_tools.cli", "demo", "--cab", 0, "--length", 2, "--out", tmp_path]
    demo = graph.run(*command, env={"ROS_HOME": str(tmp_path / "home")})
    link = printed_link(demo)

    _, jpeg = first(link, "pictures", lambda picture: picture[0].get("detected"))
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (360, 640, 3)
    assert first(link, "pictures", lambda picture: picture[0]["close_up"], close_up=0)[0]["sharpness"] > 10
    assert request(link, "record", {"on": True})[0] == 200
    recording = first(link, "controls", lambda state: state["recording"]["frames"] and state["model"])["recording"]
    assert cv2.imread(str(next(Path(recording["folder"]).glob("*.jpg")))).shape == (486, 864, 3)

    assert str(own) in [job["model"] for job in json.loads(request(link, "choices")[1])]
    assert request(link, "choose", {"mode": "selective", "model": str(tmp_path)})[0] == 400
    assert request(link, "choose", {"mode": "selective", "model": str(own), "crop_height": 0.125}) == (200, "{}")
    first(link, "controls", lambda state: state["model"] == str(own) and state["status"])

    def arm():
        tick = first(link, "controls", bool)["tick"]
        return request(link, "arm", {"tick": tick, "mode": "selective", "crop": "soy"})[0] == 200

    eventually(arm, 90)
    status = first(link, "controls", lambda state: state["status"] and state["status"]["speed"] > 0.2)["status"]
    assert status["crop_height"] == 0.125
    assert request(link, "choose", {"mode": "selective", "model": "soy"}) == (400, "Stop the sprayer first.")

    nodes = children(demo.process.pid)
    assert demo.interrupt() == 0 and len(nodes) == 4 and not any(map(alive, nodes))
    assert link not in (tmp_path / "nodes.log").read_text()
