import json

import numpy as np
import pytest
from typer.testing import CliRunner

from weed_core.errors import WeedError
from weed_core.models import load_manifest
from weed_sprayer.geometry.rig import load_rig
from weed_tools.cli import build_app
from weed_tools.simulator.drive import Simulation
from weed_tools.simulator.ideal import ideal_controller
from weed_tools.simulator.scenario import NAMED, Scenario, load_scenario
from weed_tools.simulator.scoring import Score, edge_errors, reachable, weeds_hit
from weed_tools.simulator.spray import Region, Spray
from weed_tools.simulator.world import Plants, World


def figures(scenario, seed=2000):
    world, score = World(scenario, seed), Score()
    score.add(world, Simulation(world).run())
    return score.figures()


def plants(*discs):
    return Plants(*np.array(discs, float).T)


def simulate(*arguments):
    return CliRunner().invoke(build_app(["simulate"]), ["simulate", *map(str, arguments)])


def test_the_default_scenario_meets_its_targets():
    result = figures(Scenario())
    ours = result["sprayer"]
    assert ours["reachable_weeds_hit"] >= 0.985 and ours["crop_hit"] <= 0.001
    assert (
        ours["leaf_area_of_ideal"] >= 0.945 and ours["ground_of_ideal"] <= 1.15 and ours["ground_of_baseline"] <= 0.25
    )
    assert max(result["edge_error_p95_mm_by_speed"].values()) <= 15.5
    assert result["ideal"]["reachable_weeds_hit"] == 1 and result["ideal"]["crop_hit"] == 0


@pytest.mark.parametrize("name", ["reversing", "ridges", "two-cameras"])
def test_harder_scenarios_hit_the_weeds_spare_the_crop_and_dose_nothing_twice(name):
    ours = figures(Scenario(**NAMED[name], length=25))["sprayer"]
    assert ours["reachable_weeds_hit"] > 0.95 and ours["crop_hit"] == 0 and ours["dosed_twice"] < 0.001


def test_on_rendered_ground_the_camera_corrects_slip_and_bounce_beside_a_tall_crop():
    faults = NAMED["all-at-once"] | {"length": 8, "settling": 1, "speed": (2, 3), "weeds_per_m2": 10}
    result, blind = figures(Scenario(**faults)), figures(Scenario(**faults | {"rendered": False}))["sprayer"]
    assert result["sprayer"]["reachable_weeds_hit"] > 0.95 and result["sprayer"]["crop_hit"] == 0
    assert result["last_slip"] == pytest.approx(0.06, abs=0.01) and blind["reachable_weeds_hit"] < 0.8


RIG = """
cameras: {front: {mount: {x: 1.6, y: 0.2, z: 0.7, pitch_deg: -15, yaw_deg: 180}, field_of_view_deg: 65}}
boom: {x: 0.9, y: 0.2, nozzles: 12, pitch: 0.07, pattern_width: 0.09, pattern_length: 0.03, flow_l_per_min: 0.2}
timing: {open_delay: 0.03, close_delay: 0.02, flight_time: 0.02, min_pulse: 0.02}
speed: {min: 1.2, max: 2.5}
ground: {z: -0.3}
"""


def test_it_takes_a_rig_file_as_it_is(tmp_path):
    (rig := tmp_path / "rig.yaml").write_text(RIG)
    (short := tmp_path / "short.yaml").write_text("{length: 6, rendered: true, slip: [0.05, 0.05], weeds_per_m2: 10}")
    assert load_scenario(str(rig)).rig() == load_rig(rig)
    result = figures(load_scenario(str(short), str(rig)))
    assert result["sprayer"]["reachable_weeds_hit"] > 0.9 and result["sprayer"]["crop_hit"] == 0
    assert result["ideal"]["reachable_weeds_hit"] == 1 and result["ideal"]["crop_hit"] == 0
    rig.write_text(RIG.replace("mount: {x: 1.6, y: 0.2, z: 0.7, pitch_deg: -15, yaw_deg: 180}, ", ""))
    with pytest.raises(WeedError, match=r"give cameras\.front\.mount"):
        load_scenario(str(rig))


def test_the_score_notices_a_badly_mounted_camera():
    ours = figures(Scenario(mount_error_deg=5, length=15))["sprayer"]
    assert ours["reachable_weeds_hit"] < 0.5 and ours["crop_hit"] > 0


def test_the_default_scenario_has_the_example_rig_and_the_shipped_mask():
    rig, example = Scenario().rig(), load_rig()
    assert (rig.boom, rig.timing, rig.speed) == (example.boom, example.timing, example.speed)
    assert Scenario().mask_cells == tuple(side // 8 for side in load_manifest("soy", "detector").input_size)


def test_the_drive_keeps_to_its_speeds_and_turns():
    world = World(Scenario(), 3)
    speed = world.drive.speed(np.arange(1000, world.drive.end_time, 0.1))
    assert (speed.min(), speed.max(), np.abs(np.diff(speed)).max()) == pytest.approx((0.5, 3, 0.05))
    curvature = np.abs(world.course.curvature(np.arange(0, 200, 0.01)))
    assert (curvature.max(), np.mean(curvature > 0)) == pytest.approx((0.2, 0.25), abs=0.002)


def test_areas_and_distances_in_a_turn_agree_with_plain_geometry():
    world = World(Scenario(), 0)
    spray = Spray(world, np.array([0]), np.array([11.0]), np.array([12.0]), np.array([0]))
    assert spray.region().area == pytest.approx((1 - 0.48 / 5) * 0.05 + np.pi * 0.025**2, rel=0.002)
    straight = abs(world.course.position(12.1, 0.4) - world.course.position(12.0, 0.48)) - 0.025
    assert spray.distance(plants((12.1, 0.4, 0), (11.5, 0.48, 0))) == pytest.approx([straight, -0.025], abs=1e-4)
    disc = Region.swept(world, *np.array([[11.5], [11.5], [0.48], [0.02]]))
    assert (spray.region() & disc).area == pytest.approx(np.pi * 0.02**2, rel=0.01)


def test_a_weed_is_reachable_from_3_cm_off_the_crop():
    world = World(Scenario(turn_share=0), 0)
    world.keep_out = plants((5, 0, 0.1))
    weeds = plants((5, 0, 0.02), (5.129, 0, 0.02), (5.131, 0, 0.02), (9, 0.52, 0.05))
    assert reachable(world, weeds).tolist() == [False, False, True, False]


def test_a_shifted_spray_shows_as_edge_error():
    world = World(Scenario(length=20, turn_share=0, weeds_per_m2=1), 0)
    ideal = ideal_controller(world, world.weeds, 0.02)
    late = Spray(world, ideal.spray.nozzle, ideal.spray.start + 0.02, ideal.spray.end + 0.02, ideal.spray.pass_number)
    assert np.median(edge_errors(late, ideal)[:, 0]) == pytest.approx(0.02)
    assert weeds_hit(ideal.spray, world.weeds)[ideal.can_hit].all()


def test_the_command_writes_a_map_and_the_same_figures_each_time(tmp_path):
    (tmp_path / "short.yaml").write_text("length: 6\n")
    for name in "ab":
        result = simulate(
            tmp_path / "short.yaml", "--seed", 5, "--json", tmp_path / name, "--map", tmp_path / "map.png"
        )
        assert result.exit_code == 0 and "Reachable weeds hit" in result.output
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()
    assert json.loads((tmp_path / "a").read_text())["seeds"] == [5]
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_an_empty_field_scores_as_nothing():
    result = figures(Scenario(length=3, weeds_per_m2=0, crop_rows=(), false_boxes=0))
    assert result["reachable_share"] is None and result["sprayer"]["ground_of_blanket"] == 0


def test_an_unknown_scenario_lists_the_known_ones():
    with pytest.raises(WeedError, match="stop-and-go"):
        load_scenario("stop")
