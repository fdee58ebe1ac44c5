"""Our perception process against the baseline node, each behind a camera of its own, sent to in turns."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from timing import in_turns, megabytes_of, print_ratios

from versus.cases import ENCODINGS, SIZES
from versus.stages import print_stages
from versus.workers import Worker, environment, module
from weed_bringup.pipeline import private_namespace
from weed_ros.environment import fast_transport_variables

HEADLINE_FRAMES = 45
OTHER_FRAMES = 10


@contextmanager
def graph(side, transport):
    """The camera, and the node's process id. Our node sets up its own end of the transport."""
    names = ["--ros-args", "-r", f"__ns:={private_namespace('versus')}", "--log-level", "error"]
    if side.is_ours:
        command, settings = [Path(sys.executable).with_name("perception_node"), *names, "-p", "device:=cpu"], {}
        command += ["-p", f"model:={side.model}"]
    else:
        command, settings = module(side.python, "peer", "node", side.model, *names), fast_transport_variables()
    variables = environment() | (settings if transport == "fast" else {})
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as node:
        try:
            with Worker(module(sys.executable, "camera", transport, *names)) as camera:
                yield camera, node.pid
        finally:
            node.terminate()


def measure(graphs, case, frames, rounds):
    """For each graph, the seconds and the boxes by round and frame."""
    request = {"paths": case.paths, "size": case.size, "encoding": case.encoding, "frames": frames}
    results = in_turns({name: partial(camera.ask, **request) for name, (camera, _) in graphs.items()}, rounds)
    return ({name: result[..., column] for name, result in results.items()} for column in (0, 1))


def print_headline(graphs, case):
    seconds, _ = measure(graphs, case, HEADLINE_FRAMES, 7)
    print_ratios(f"live graph, {case}: stamp to detections", {n: np.median(s, 1) for n, s in seconds.items()})
    print_ratios("the 99th percentile of all rounds", {n: np.percentile(s, [99]) for n, s in seconds.items()})
    print("resident memory")
    for name, (_, pid) in graphs.items():
        print(f"  {name:<44}{megabytes_of(pid, 'VmRSS'):9.0f} MB")
    print_stages(case, np.median(next(iter(seconds.values()))))


def compare_live(sides, field, crowded, sweep):
    ours, openvino, pytorch = sides
    with ExitStack() as stack:
        graphs = {
            ours.name: stack.enter_context(graph(ours, "fast")),
            openvino.name: stack.enter_context(graph(openvino, "default")),
            f"{openvino.name}, our transport": stack.enter_context(graph(openvino, "fast")),
        }
        with graph(pytorch, "default") as slowest, graph(ours, "default") as untuned:
            print_headline(graphs | {pytorch.name: slowest, f"{ours.name}, default camera": untuned}, field)
        cases = [field._replace(size=size, encoding=encoding) for encoding in ENCODINGS for size in SIZES]
        for case in [*crowded, *cases] if sweep else []:
            seconds, boxes = measure(graphs, case, OTHER_FRAMES, 3)
            counts = " and ".join(f"{np.median(boxes[side.name]):.0f}" for side in (ours, openvino))
            title = f"live graph, {case}, {case.encoding} ({counts} boxes)"
            print_ratios(title, {name: np.median(times, 1) for name, times in seconds.items()})
