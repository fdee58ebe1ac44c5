"""The options that name a pipeline, for the commands that start or examine one."""

from typing import Annotated

import typer

ParamsFile = Annotated[
    str, typer.Option("--params-file", "--params", help="Parameter file. Default: the shipped field.yaml.")
]
Model = Annotated[str, typer.Option(help="A shipped model's name, or a model folder.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
Namespace = Annotated[str, typer.Option(help="Namespace of the nodes and their topics.")]
Camera = Annotated[str, typer.Option(help="A device such as /dev/video0, a stream or a video, to open with no driver.")]
ImageTopic = Annotated[str, typer.Option(help="Image topic. Default: image_raw.")]
CameraInfoTopic = Annotated[str, typer.Option(help="Calibration topic. Default: camera_info beside the image.")]
OdomTopic = Annotated[str, typer.Option(help="Odometry topic. Default: odom.")]
Motion = Annotated[str, typer.Option(help="odometry, twist or camera. Default: the parameter file's.")]
Cab = Annotated[
    str, typer.Option(metavar="[HOST:]PORT", help="Serve the cab page: on loopback, or with 0.0.0.0:PORT to phones.")
]
Detector = Annotated[str, typer.Option(help="none leaves out the detector and the classifier, for one of your own.")]
Wait = Annotated[float, typer.Option(min=0.1, max=3600, help="The longest time to look for the sprayer (s).")]
UseSimTime = Annotated[bool | None, typer.Option("--use-sim-time", help="Take the time from /clock.")]
Remaps = Annotated[list[str] | None, typer.Option("--remap", "-r", help="FROM:=TO for any topic; may be repeated.")]
