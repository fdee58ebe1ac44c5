"""weedctl: gathers the commands, and turns errors that the user can mend into one line."""

import importlib
import re
import sys
from typing import Annotated

import typer

from weed_core.errors import WeedError

# Modules of weed_tools.commands, in the order of the help page. Each holds a function `command` or a group `app`.
COMMANDS: list[str] = [
    "demo",
    "run",
    "arm",
    "disarm",
    "status",
    "replay",
    "report",
    "doctor",
    "transport",
    "detect",
    "classify",
    "dataset",
    "teach",
    "train",
    "eval",
    "simulate",
    "nozzles",
    "calibrate",
]

MODULES_OF_EXTRA = {
    "ros": r"rclpy|\w+_(msgs|srvs|interfaces)",
    "train": r"torch|torchvision|timm|safetensors|nncf|onnx|onnxruntime|pycocotools|huggingface_hub",
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"weedctl {version('weed_detector')}")
        raise typer.Exit


def _common_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def build_app(names: list[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Find weeds, spray them and spare the crop.")(_common_options)
    for name in names:
        module = importlib.import_module(f"weed_tools.commands.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def main() -> None:
    # Importing only the command that was asked for keeps start-up short.
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        build_app(asked or COMMANDS)(prog_name="weedctl")
    except (WeedError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        extra = next((extra for extra, modules in MODULES_OF_EXTRA.items() if re.fullmatch(modules, package)), None)
        if extra is None:
            raise
        sys.exit(f"error: {error.name} is not installed: this command needs the '{extra}' extra (see docs/install.md)")


if __name__ == "__main__":
    main()
