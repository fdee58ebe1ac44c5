"""weedctl report"""

from pathlib import Path
from typing import Annotated

import typer

from weed_core.errors import WeedError
from weed_core.outputs import Outputs


def command(
    log: Annotated[
        Path | None, typer.Argument(help="A spray log, or a folder for its newest. Default: the sprayer's folder.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for the files. Default: here, named after the log.")] = None,
) -> None:
    """Turn a spray log into an offline HTML page, CSV files and, where it has satellite fixes, GeoJSON."""
    from weed_sprayer.spray_log.log_file import default_folder
    from weed_tools.reports.job import SprayLog
    from weed_tools.reports.job_export import export
    from weed_tools.reports.job_page import write_job_page
    from weed_tools.reports.job_summary import JobSummary

    path = _newest_log(log or default_folder())
    summary = JobSummary(SprayLog(path))
    folder = out or Path(f"{path.stem}_report")
    with Outputs(path) as outputs:
        files, remark = export(summary.job, folder, outputs)
        write_job_page(outputs.file(folder / "report.html"), summary)
    print(f"Log       {path}", *summary.lines(), *summary.warnings(), sep="\n")
    print("Wrote", ", ".join(map(str, [folder / "report.html", *files])) + (f"\nNote: {remark}" if remark else ""))


def _newest_log(path: Path) -> Path:
    if not path.is_dir():
        return path
    logs = [file for file in path.glob("*.jsonl") if file.name != "result.jsonl"]
    if not logs:
        raise WeedError(f"{path} holds no spray log; the sprayer begins one when it is first armed")
    return max(logs, key=lambda file: file.stat().st_mtime)
