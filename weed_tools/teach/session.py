"""What the page works on. Its methods may be slow, and any thread may call them."""

from __future__ import annotations

import logging
import math
import random
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from weed_core.errors import WeedError
from weed_tools.teach.advice import FIRST_ADVICE, Advice, advise
from weed_tools.teach.footage import Footage, handful
from weed_tools.teach.outcome import make_model, stored_outcome
from weed_tools.teach.progress import Progress
from weed_training.job import Stage
from weed_training.teaching.head import Head
from weed_training.teaching.labeller import Labeller
from weed_training.teaching.labelling import Painting
from weed_training.teaching.lesson import Click, Still, shortfall
from weed_training.teaching.pupil import Schooling

log = logging.getLogger(__name__)

OFFERED = 8  # frames
OFFERED_AT_ONCE = 3  # before the whole drive has been seen
SEARCHED = 16  # frames, for unsure places
UNSURE_FRAMES = 6
NEAR = 0.03  # of a frame, within which a click has answered for a place


class Fit(NamedTuple):
    clicks: tuple[Click, ...]
    head: Head | None
    advice: Advice


class _Stopped(Exception):
    pass


class Session:
    def __init__(self, labeller: Labeller, footage: Footage, schooling: Schooling) -> None:
        self._labeller, self._footage, self._schooling = labeller, footage, schooling
        self.lesson = labeller.lesson
        clicks = self.lesson.contents.clicks
        clicked = [still.id for still in self._stills if any(click.frame == still.id for click in clicks)]
        self._offered = clicked or [self._stills[0].id]
        self._fitted = Fit((), None, FIRST_ADVICE)
        # Clicks of earlier sittings can be undone too, from the last.
        self._undo = [clicks[:count] for count in range(len(clicks))]
        self._editing, self._fitting = threading.RLock(), threading.Lock()
        self._closed, self._picked, self._stopping = threading.Event(), threading.Event(), threading.Event()
        self._progress: Progress | None = None
        self.outcome, self._models_made, self._problem = stored_outcome(self.lesson), 0, ""
        self._threads: list[threading.Thread] = []
        self._start(self._pick_frames, self._picked.set)
        self._start(self._prepare_frames)

    def close(self) -> None:
        self._closed.set()
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def state(self) -> dict[str, Any]:
        """Never waits, so the advice and the doubts may be of a moment ago."""
        contents, (fitted, head, advice), progress = self.lesson.contents, self._fitted, self._progress
        doubts = {click: head.doubt_about(n) for n, click in enumerate(fitted) if head and head.suspect[n]}
        return {
            "crop": contents.crop,
            "model": str(self.lesson.model),
            "frames": {
                still.id: {"title": still.title, "width": still.width, "height": still.height}
                for drive in contents.drives.values()
                for still in drive.stills
            },
            "offered": list(self._offered),
            "preparing": sum(still.id not in self._labeller.prepared for still in self._stills),
            "clicks": [click.model_dump() | {"doubt": doubts.get(click, "")} for click in contents.clicks],
            "can_undo": bool(self._undo),
            "can_make": not shortfall([click.label for click in contents.clicks]),
            "advice": advice._asdict(),
            "progress": progress and {"share": progress.share, "text": progress.in_words()},
            "outcome": self.outcome and self._models_made,
            "problem": self._problem,
        }

    def require_frame(self, frame: str) -> None:
        if not any(still.id == frame for drive in self.lesson.contents.drives.values() for still in drive.stills):
            raise WeedError("there is no such frame")

    def add(self, click: Click) -> None:
        self.require_frame(click.frame)
        with self._editing:
            self._edit([*self.lesson.contents.clicks, click])

    def remove(self, click: Click) -> None:
        with self._editing:
            self._edit([other for other in self.lesson.contents.clicks if other.place != click.place])

    def undo(self) -> None:
        with self._editing:
            if self._undo:
                self.lesson.set_clicks(self._undo[-1])
                self._undo.pop()

    def paint(self, frame: str) -> Painting | None:
        self.require_frame(frame)
        head = self._fit().head
        return self._labeller.paint(head, frame) if head else None

    def open_places(self, frame: str, painting: Painting) -> list[dict[str, Any]]:
        """The unsure places that have no click yet."""
        clicked = [(click.x, click.y) for click in self.lesson.contents.clicks if click.frame == frame]
        return [
            {"frame": frame, "x": x, "y": y, "doubt": doubt}
            for doubt, x, y in painting.unsure_places
            if all(math.dist((x, y), place) > NEAR for place in clicked)
        ]

    def least_sure(self) -> list[dict[str, Any]]:
        """The worst place of each of the worst frames. Those that are searched change as the clicks grow."""
        clicks, head, _ = self._fit()
        if head is None or shortfall([click.label for click in clicks]):
            return []
        ready = [still.id for still in self._stills if still.id in self._labeller.prepared]
        places = []
        for frame in random.Random(len(clicks) // UNSURE_FRAMES).sample(ready, min(SEARCHED, len(ready))):
            if self.lesson.contents.clicks is not clicks:
                break  # a new click must be shown first
            places += self.open_places(frame, self._labeller.paint(head, frame))[:1]
        return sorted(places, key=lambda place: -place["doubt"])[:UNSURE_FRAMES]

    def start_making(self) -> None:
        with self._editing:
            if lack := shortfall([click.label for click in self.lesson.contents.clicks]):
                raise WeedError(lack)
            if not self._progress:
                self._stopping.clear()
                self._problem, self._progress = "", self._new_progress()
                self._start(self._make, lambda: setattr(self, "_progress", None))

    def stop_making(self) -> None:
        self._stopping.set()

    @property
    def _stills(self) -> Sequence[Still]:
        return self.lesson.contents.drives[self._footage.key].stills

    def _edit(self, clicks: Sequence[Click]) -> None:
        before = self.lesson.contents.clicks
        self.lesson.set_clicks(clicks)
        self._undo.append(before)

    def _fit(self) -> Fit:
        with self._fitting:
            if (clicks := self.lesson.contents.clicks) is not self._fitted.clicks:
                head = self._labeller.head(clicks) if clicks else None
                drive = {still.id for still in self._stills}
                self._fitted = Fit(clicks, head, advise(clicks, head, drive) if head else FIRST_ADVICE)
            return self._fitted

    def _start(self, work: Callable[[], None], then: Callable[[], None] = lambda: None) -> None:
        def guarded() -> None:
            try:
                work()
            except (WeedError, OSError) as error:
                self._problem = str(error)
                log.error(f"error: {error}")
            except Exception as error:
                self._problem = f"{type(error).__name__}: {error}"
                raise
            finally:
                then()

        self._threads.append(thread := threading.Thread(target=guarded, daemon=True))
        thread.start()

    def _pick_frames(self) -> None:
        for still in self._footage.store_all(self.lesson):
            if self._closed.is_set():
                return
            if len(self._offered) < OFFERED_AT_ONCE and still.id not in self._offered:
                self._offered.append(still.id)
        self._offered = handful(self.lesson, self._stills, self._offered, OFFERED)

    def _prepare_frames(self) -> None:
        while not self._closed.is_set():
            picked, frames = self._picked.is_set(), [*self._offered, *(still.id for still in self._stills)]
            frame = next((frame for frame in frames if frame not in self._labeller.prepared), None)
            if frame and not self._progress:
                self._labeller.prepare(frame)
            elif picked and not frame:
                return
            else:
                self._closed.wait(0.1)

    def _new_progress(self) -> Progress:
        return Progress(self.lesson.contents, self._schooling.steps)

    def _make(self) -> None:
        while not self._picked.wait(0.1):
            if self._stopping.is_set():
                return
        self._progress = progress = self._new_progress()

        def watch(stage: Stage, share: float) -> None:
            if self._stopping.is_set() and stage != "judging":  # by then the model is in its place
                raise _Stopped
            progress(stage, share)

        try:
            outcome = make_model(self._labeller, self._schooling, watch)
        except _Stopped:
            return
        print(*outcome.lines(), sep="\n", flush=True)
        self.outcome, self._models_made = outcome, self._models_made + 1
