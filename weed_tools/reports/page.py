"""One self-contained HTML page from a template in `templates/`. Every value that goes in is escaped."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import jinja2

from weed_core.images import Bgr
from weed_core.outputs import Outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: Path, template: str, **values: Any) -> None:
    """A failure leaves any earlier page as it was."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    html = environment.get_template(template).render(**values)
    with Outputs() as outputs:
        outputs.file(path).write_text(html, "utf-8", "replace")


def percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None or share != share else f"{100 * share:.{digits}f}%"


def picture_uri(bgr: Bgr, max_side: int = 960) -> str:
    """For an <img>'s src."""
    if (scale := max_side / max(bgr.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in bgr.shape[1::-1]]
        bgr = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
    return _data_uri("image/jpeg", cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())


def new_figure(width: float = 6.0, height: float = 4.0) -> Figure:
    """In inches. It needs no display, and shows a name with dollar signs as it is, not as a formula."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
    return Figure(figsize=(width, height), layout="constrained")


def figure_uri(figure: Figure, dpi: int = 130, kind: str = "png") -> str:
    """For an <img>'s src. A figure that holds a photograph is far smaller as a jpeg."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=dpi)
    return _data_uri(f"image/{kind}", content.getvalue())


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
