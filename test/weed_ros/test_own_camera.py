import rclpy
from rclpy.executors import SingleThreadedExecutor

from weed_ros.camera import OwnCamera


def test_cameras_that_outrun_the_detector_take_turns_and_starve_no_timer(ros):
    node, executor = rclpy.create_node("overloaded"), SingleThreadedExecutor()
    executor.add_node(node)
    cameras, served, ticks = [OwnCamera(node, name) for name in "abc"], [], []
    node.create_timer(1e-6, lambda: ticks.append(len(served)))

    def offer_all():
        for camera in cameras:
            camera.offer(None, 0, camera.source)

    for camera in cameras:
        camera.on_frame = lambda picture, stamp, name: (served.append(name), offer_all())
    offer_all()
    while len(served) < 300:
        executor.spin_once(1)
    node.destroy_node()
    assert min(map(served.count, "abc")) >= 90
    assert max(later - earlier for earlier, later in zip([0, *ticks], [*ticks, 300], strict=True)) <= 2 * len(cameras)
    assert sum(camera.missed for camera in cameras) == 3 * 301 - 300 - 3
