"""weedctl dataset check"""

from pathlib import Path
from typing import Annotated

import typer

from weed_tools.commands._model_options import Data, JsonFile, LabelFormat, json_draft, write_json

app = typer.Typer(no_args_is_help=True, help="Look into a label set.")
PRINTED_PROBLEMS = 30


@app.command()
def check(
    data: Data,
    json_file: JsonFile = None,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The report's file.")] = Path("dataset-report.html"),
    label_format: LabelFormat = None,
) -> None:
    """Count images and boxes, and name each problem with its file. Fails if training would refuse the set."""
    from weed_core.errors import WeedError
    from weed_core.outputs import Outputs
    from weed_tools.reports.dataset import write_dataset_report
    from weed_training.labels.reader import read_labels
    from weed_training.labels.survey import survey

    labels = read_labels(data, label_format)
    with Outputs(data, labels.root) as outputs:
        draft, page = json_draft(outputs, json_file), outputs.file(out, ".html", ".htm")
        found = survey(labels)
        write_json(draft, found.as_json())
        write_dataset_report(page, labels, found)
    print(f"{found.format}: {found.images} images ({', '.join(f'{n} {split}' for split, n in found.splits.items())})")
    for name, count in found.boxes.items():
        print(f"  {name}: {count} boxes, 5% / 50% / 95% of sizes {' / '.join(map(str, found.sizes[name]))} px")
    for problem in found.problems[:PRINTED_PROBLEMS]:
        print(f"{'error' if problem.fatal else 'note'}: {problem}")
    print(f"{len(found.problems)} problems; all of them, the sizes and samples are in {out}")
    if faults := [problem for problem in found.problems if problem.fatal]:
        raise WeedError(f"{len(faults)} of the problems would stop training, first {faults[0]}")
