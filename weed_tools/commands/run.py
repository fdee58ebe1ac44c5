"""weedctl run"""

import signal
import time
from typing import Annotated

import typer

from weed_tools.commands import _pipeline_options as options


def command(
    params_file: options.ParamsFile = "",
    model: options.Model = "",
    device: options.Device = "",
    namespace: options.Namespace = "",
    camera: options.Camera = "",
    image: options.ImageTopic = "",
    camera_info: options.CameraInfoTopic = "",
    odom: options.OdomTopic = "",
    motion: options.Motion = "",
    cab: options.Cab = "",
    detector: options.Detector = "",
    use_sim_time: options.UseSimTime = None,
    remap: options.Remaps = None,
    autostart: Annotated[bool | None, typer.Option(help="Activate the nodes, or leave that to a manager.")] = None,
) -> None:
    """Run the field pipeline until Ctrl-C, as field.launch.py does."""
    from weed_bringup.pipeline import Pipeline, parse_remaps
    from weed_bringup.supervisor import NodeFailedError, Supervisor

    pipeline = Pipeline(
        params_file,
        model,
        device,
        namespace,
        image,
        camera_info,
        odom,
        use_sim_time,
        autostart,
        parse_remaps(remap or []),
        overrides={"sprayer": {"motion": motion}} if motion else {},
        cab=cab,
        detector=detector,
        camera=camera,
    )
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        with Supervisor(pipeline) as supervisor:
            while not signals:
                supervisor.poll()
                time.sleep(0.05)
    except NodeFailedError:
        raise typer.Exit(1) from None  # the node has printed the one line
