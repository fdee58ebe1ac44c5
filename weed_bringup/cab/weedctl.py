"""Runs `weedctl doctor` and `weedctl report` for the page: in processes of their own, and never beside spraying."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from weed_bringup.cab.machine import Machine
from weed_bringup.parameter_file import NODE_SETTINGS, parameter_sections, read_parameters
from weed_bringup.supervisor import python_command
from weed_core.errors import WeedError

MAX_JOBS = 200  # listed
_REPORTS_KEPT = 3


class Weedctl:
    def __init__(self, machine: Machine, log_folder: Path) -> None:
        self._machine, self._log_folder = machine, log_folder
        self._scratch = tempfile.TemporaryDirectory(prefix="weed_cab_")
        self._reports: dict[str, Path] = {}  # by log, the oldest first

    def close(self) -> None:
        self._scratch.cleanup()

    def jobs(self) -> list[dict[str, Any]]:
        """The newest first."""
        jobs = []
        for path in self._log_folder.glob("*.jsonl"):
            with contextlib.suppress(OSError):
                jobs.append({"name": path.name, "time": path.stat().st_mtime, "bytes": path.stat().st_size})
        return sorted(jobs, key=lambda job: job["time"], reverse=True)[:MAX_JOBS]  # type: ignore[arg-type,return-value]

    async def make_report(self, name: str) -> None:
        if name not in (job["name"] for job in self.jobs()):
            raise WeedError("There is no such job.")
        self._forget_report(name)
        for old in list(self._reports)[: 1 - _REPORTS_KEPT]:
            self._forget_report(old)
        folder, log = Path(tempfile.mkdtemp(dir=self._scratch.name)), self._log_folder.absolute() / name
        try:
            await self._run("report", str(log), "--out", str(folder / "files"))
            await asyncio.to_thread(shutil.copy, log, folder / "files")
            await asyncio.to_thread(shutil.make_archive, str(folder / "report"), "zip", folder / "files")
        except BaseException:
            shutil.rmtree(folder)
            raise
        self._reports[name] = folder

    def report(self, name: str, packed: bool) -> Path:
        if name not in self._reports:
            raise WeedError("Make this report again.")
        return self._reports[name] / ("report.zip" if packed else "files/report.html")

    async def doctor(self) -> list[dict[str, str]]:
        """On the pipeline as this node was told of it, with the job that has been chosen since."""
        machine, arguments = self._machine, list(itertools.pairwise(sys.argv))
        namespace, status, model = machine.node.get_namespace(), machine.status, machine.model
        files = [Path(value) for option, value in arguments if option == "--params-file"]
        parameters = read_parameters(files[0], namespace) if files else {node: {} for node in NODE_SETTINGS}
        if status:
            parameters["sprayer"] |= {"mode": status.mode, "crop": status.crop}
            parameters["sprayer"] |= {"crop_height": status.crop_height} if status.crop_height >= 0 else {}
        file = Path(self._scratch.name, "parameters.yaml")
        file.write_text(json.dumps(parameter_sections(parameters), ensure_ascii=False), "utf-8")
        options = [f"--params-file={file}", f"--namespace={namespace}"]
        options += [f"--remap={rule}" for option, rule in arguments if option in ("-r", "--remap") and rule[:2] != "__"]
        if model and model.model != parameters["detector"].get("model"):
            options.append(f"--model={model.model}")
        if not machine.node.settings.own_detector:
            options.append("--detector=none")
        return [
            json.loads(line) for line in (await self._run("doctor", "--json", *options)).splitlines() if line[:1] == "{"
        ]

    def _forget_report(self, name: str) -> None:
        if name in self._reports:
            shutil.rmtree(self._reports.pop(name))

    async def _run(self, *arguments: str) -> str:
        """What it printed. A failure counts only if it printed nothing else."""
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *python_command("weed_tools.cli"), *arguments, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
        )
        ending = asyncio.create_task(process.communicate())
        try:
            while not (await asyncio.wait([ending], timeout=0.2))[0]:
                self._machine.reports.want()
                if (status := self._machine.status) and status.armed:
                    raise WeedError("Given up, because the sprayer was armed.")
        finally:
            if process.returncode is None:
                process.kill()
        output, errors = (text.decode(errors="replace") for text in ending.result())
        if process.returncode and not output:
            raise WeedError(errors.strip().rpartition("\n")[2] or f"weedctl {arguments[0]} was killed.")
        return output
