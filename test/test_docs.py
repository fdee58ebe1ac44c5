import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def test_the_generated_pages_are_current(graph, tmp_path):
    generator = graph.run(sys.executable, DOCS / "generate.py", tmp_path)
    assert generator.wait() == 0, generator.output
    for page in ("parameters.md", "topics.md", "safety.md"):
        assert (DOCS / page).read_bytes() == (tmp_path / page).read_bytes(), f"{page} is stale: run `make docs`"
