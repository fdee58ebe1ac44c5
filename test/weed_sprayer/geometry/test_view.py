import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from weed_core.errors import WeedError
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Ground, Mount, Ridges
from weed_sprayer.geometry.view import View

K = (900, 0, 630, 0, 905, 365, 0, 0, 1)
LENSES = [
    Lens(1280, 720, K),
    Lens(1280, 720, K, (-0.3, 0.1, 0.001, -0.002, 0)),
    Lens(1280, 720, K, (0.4, 0.02, 0, 0, 0, 0.7, 0.1, 0), "rational_polynomial"),
    Lens(1280, 720, K, (0.05, -0.01, 0, 0), "equidistant"),
]
RIDGED = Ground(z=-0.3, ridges=Ridges(y=(-0.3, 0.3), height=0.2, top_width=0.2, base_width=0.55))
DOWN = Mount(x=0.8, y=0, z=1)


def box_around(lens, mount, ground, x, y, radius):
    angles = np.linspace(0, 2 * np.pi, 64)
    rim_x, rim_y = x + radius * np.cos(angles), y + radius * np.sin(angles)
    z = ground.z + (ground.ridges.height_at(rim_y) if ground.ridges else 0 * rim_y)
    pixels = lens.pixels((np.column_stack([rim_x, rim_y, z]) - mount.position) @ mount.rotation) + 0.5
    return np.array([[*pixels.min(axis=0), *pixels.max(axis=0)]], np.float32)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.sampled_from(LENSES),
    st.sampled_from([Ground(), RIDGED]),
    st.tuples(st.floats(-5, 5), st.floats(-5, 5), st.floats(-180, 180)),
    st.floats(0.62, 0.98),
    st.sampled_from([-0.15, 0.0, 0.11]),
)
def test_a_box_lands_on_its_plant(lens, ground, angles, x, y):
    mount = Mount(x=0.8, y=0, z=1, roll_deg=angles[0], pitch_deg=angles[1], yaw_deg=angles[2])
    view = View(lens, mount, ground)
    boxes = view.project(view.shares(box_around(lens, mount, ground, x, y, 0.015)))
    assert abs(boxes.centre[0] - complex(x, y)) < 0.002
    assert boxes.half[0] == pytest.approx([0.015, 0.015], abs=0.003)
    assert not boxes.cut.any()


def test_a_plant_on_a_ridge_is_not_put_where_flat_ground_would_have_it():
    box = box_around(LENSES[0], DOWN, RIDGED, 0.8, 0.3, 0.03)
    ridged, flat = (View(LENSES[0], DOWN, ground) for ground in (RIDGED, Ground(z=-0.3)))
    assert ridged.project(ridged.shares(box)).centre[0].imag == pytest.approx(0.3, abs=0.001)
    assert flat.project(flat.shares(box)).centre[0].imag > 0.35


def test_ground_behind_a_ridge_is_unseen():
    wall = Ground(ridges=Ridges(y=(0.25,), height=0.4, top_width=0.05, base_width=0.1))
    view = View(LENSES[0], DOWN, wall)
    seen = {y: view.visible[round((y - view.origin.imag) / 0.01), 40] for y in (0.1, 0.38, 0.6)}
    assert seen == {0.1: 1, 0.38: 0, 0.6: 1}


@pytest.mark.parametrize(("yaw", "cut"), [(0, [True, False]), (90, [False, True])])
def test_a_box_at_the_top_of_the_image_is_cut_along_the_matching_ground_axis(yaw, cut):
    view = View(LENSES[0], Mount(x=0.8, y=0, z=1, yaw_deg=yaw), Ground())
    assert view.project(view.shares(np.array([[600, 0, 650, 30]], np.float32))).cut.tolist() == [cut]


def test_a_box_in_the_sky_is_nowhere():
    view = View(LENSES[0], Mount(x=0, y=0, z=1, pitch_deg=-75), Ground())
    sky, soil = view.project(view.shares(np.array([[600, 10, 650, 40], [600, 650, 650, 690]], np.float32))).centre
    assert np.isnan(sky) and 1 < soil.real < 2


def test_a_camera_that_looks_up_and_an_unknown_lens_model_are_refused():
    with pytest.raises(WeedError, match="sees no ground"):
        View(LENSES[0], Mount(x=0, y=0, z=1, roll_deg=180), Ground())
    with pytest.raises(WeedError, match="omni"):
        Lens(640, 480, K, (0.1,) * 5, "omni")


def test_a_tall_plant_that_the_side_of_the_view_cuts_off_is_taken_to_be_wider_outside():
    view = View(LENSES[0], DOWN, Ground())
    sliver, middle = np.zeros_like(view.visible), view.visible.shape[1] // 2
    sliver[:2, middle - 1 : middle + 2] = 1
    under = view.under_leaves(sliver, 0.3) > 0.5
    # Its top is out of sight over the outer 30% of the ground's half width.
    hidden = round(0.3 * len(sliver) / 2)
    assert under[hidden - 2].sum() >= 9 and not under[hidden + 4 :].any()
    assert view.under_leaves(sliver, 0) is sliver
