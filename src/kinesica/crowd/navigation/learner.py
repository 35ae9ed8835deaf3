"""Adapting a model to the site that a live stream shows, without holding the stream up."""

import math
import os
import sys
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from time import monotonic
from typing import Any

import numpy as np
from numpy import ndarray

from kinesica.base.threads import single_threaded
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.site import recording

MOST_ROWS = 200_000  # at one a tick, about 20 hours of one person in view; the oldest are forgotten
LEAD = 5.0  # seconds of the stream between starting to adapt and using the result
GROWTH = 0.15  # of the rows known, that must be new before adapting again
_LONGEST_WAIT = 600.0  # seconds after which fewer will do
_LEAST_ROWS = 100
_REAL_TIME = 0.8  # seconds for each of the stream, from which it is taken to be live
_NICENESS = 12  # added to that of the thread that adapts


class SiteLearner:
    """Records a stream, and adapts a model to it from time to time, in a thread.

    A result comes into use after a fixed time of the stream, so forecasts do not depend on how
    quick the machine is. Only a stream that runs faster than real time ever waits for one: a live
    one goes on with the old model until the new one is ready.

    Args:
        model: The model to start from, which may know the site already.

    Attributes:
        model: The adapted model that is in use.
    """

    def __init__(self, model: MixtureForecaster) -> None:
        self.model = self._given = model
        self._frames: deque[ndarray] = deque()
        self._rows = self._fresh = 0
        self._known = 0 if model.site is None else len(model.site.index.points)
        self._started = self._begun = math.nan  # by the stream's clock, and by the machine's
        self._pending: Future[MixtureForecaster] | MixtureForecaster | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy has frames of its own, and the result of any work in hand."""
        return vars(self) | {"_frames": self._frames.copy(), "_pending": self._result()}

    def record(self, now: float, rows: ndarray) -> None:
        """Add `rows` (n, 4) of a person's number, a time, x and y, about once a tick."""
        if len(rows):
            self._frames.append(rows)
            self._rows, self._fresh = self._rows + len(rows), self._fresh + len(rows)
        while self._rows > MOST_ROWS:
            self._rows -= len(self._frames.popleft())
        if math.isnan(self._started):
            self._started = now
        waited = now - self._started
        if waited < LEAD:
            return
        busy = isinstance(self._pending, Future) and not self._pending.done()
        if busy and monotonic() - self._begun > _REAL_TIME * waited:
            return
        self.model, self._pending = self._result() or self.model, None
        grown = self._fresh >= GROWTH * (self._known + self._rows) or waited > _LONGEST_WAIT
        if grown and self._fresh >= _LEAST_ROWS:
            worker = ThreadPoolExecutor(1, "kinesica", _stand_back)
            self._pending = worker.submit(_adapt, self._given, list(self._frames))
            worker.shutdown(wait=False)
            self._started, self._begun, self._fresh = now, monotonic(), 0

    def _result(self) -> MixtureForecaster | None:
        return self._pending.result() if isinstance(self._pending, Future) else self._pending


def _stand_back() -> None:
    """Let a control loop on the same core go first. Only Linux gives a thread its own priority."""
    if sys.platform == "linux":
        thread = threading.get_native_id()
        niceness = os.getpriority(os.PRIO_PROCESS, thread) + _NICENESS
        os.setpriority(os.PRIO_PROCESS, thread, niceness)


@single_threaded()
def _adapt(model: MixtureForecaster, frames: list[ndarray]) -> MixtureForecaster:
    rows = np.concatenate(frames)
    rows = rows[np.argsort(rows[:, 0], stable=True)]
    return model.adapt(recording(rows[:, 0], rows[:, 1], rows[:, 2:], model.unit))
