"""`Detector` against `predict`: time, accuracy, and the plot of one against the other."""

import os
from contextlib import ExitStack
from functools import partial

import numpy as np
from timing import in_turns, print_ratios

from versus.cases import SIZES
from versus.workers import Worker, module
from weed_core.detections import Detections
from weed_training.detector.scoring import average_precisions, true_detections


def accuracy(contender, images, crop="soy_plant"):
    answers = contender.ask(paths=[str(image.path) for image in images])
    found = [Detections(np.reshape(xyxy, (-1, 4)), *map(np.array, rest)) for xyxy, *rest in answers]
    return average_precisions([true_detections(image, [crop]) for image in images], found)


def as_text(scores):
    return ", ".join(f"{key} {score:.3f}" for key, score in scores.items())


def plot(path, seconds, figures):
    from matplotlib.figure import Figure

    axes = Figure((7, 3.6), layout="constrained").subplots()
    for name, times in seconds.items():
        point = 1000 * np.median(times), figures[name]["mAP50"]
        axes.plot(*point, "o", color="grey" if "YOLO26n" in name else "tab:green")
        axes.annotate(name, point, (0, 7), textcoords="offset points", ha="center", fontsize=9)
    axes.set(xscale="log", xlabel="From a 1080p frame to boxes (ms)", ylabel="mAP50, crop and weed")
    axes.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    axes.minorticks_off()
    axes.margins(0.2)
    axes.grid(alpha=0.3)
    axes.figure.savefig(path, dpi=110)


def start_contenders(stack, sides, *prefix):
    commands = {s.name: module(s.python, "contender", "ours" if s.is_ours else "peer", s.model) for s in sides}
    return {name: stack.enter_context(Worker([*prefix, *command])) for name, command in commands.items()}


def time_case(contenders, case, rounds):
    return in_turns(
        {name: partial(one.ask, paths=case.paths, size=case.size) for name, one in contenders.items()}, rounds
    )


def compare_on_one_core(sides, field):
    with ExitStack() as stack:
        contenders = start_contenders(stack, sides, "taskset", "-c", str(min(os.sched_getaffinity(0))))
        print_ratios(f"Python on one core, {field}: a frame to boxes", time_case(contenders, field, 7))


def compare_python(sides, field, crowded, images, plot_path):
    with ExitStack() as stack:
        contenders, seconds = start_contenders(stack, sides), {}
        for case in [*(field._replace(size=size) for size in SIZES), *crowded]:
            seconds[str(case)] = time_case(contenders, case, 7 if case == field else 3)
            print_ratios(f"Python, {case}: a frame to boxes", seconds[str(case)])
        print("accuracy")
        figures = {name: accuracy(contender, images) for name, contender in contenders.items()}
    for name, scores in figures.items():
        print(f"  {name:<44}", as_text(scores))
    if plot_path:
        plot(plot_path, seconds[str(field)], figures)
