"""Two simple ways to gesture, which a generator should beat."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from kinesica.gesture.data.dataset import Dataset
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import slerp
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.context import sliding, windows


class Ridge:
    """Ridge regression from the generator's own window of prosody to the joints' rotations.

    W = (X'X + λ n I)⁻¹ X'Y, with a free intercept and the λ that does best on the validation takes.
    """

    PENALTIES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0)

    def __init__(self, dataset: Dataset) -> None:
        self.body = dataset.body
        xx, xy = self._moments(dataset.train)
        shrink = torch.diag(pad(torch.ones(len(xx) - 1), (0, 1)))
        fits = [torch.linalg.solve(xx + penalty * shrink, xy) for penalty in self.PENALTIES]
        xx, xy = self._moments(dataset.validation)
        self.weights = min(fits, key=lambda fit: float((fit * (xx @ fit - 2 * xy)).sum()))

    def __call__(self, prosody: Tensor, seed: int = 0) -> Motion:
        """The same motion for every `seed`."""
        rotvecs = (self._inputs(prosody) @ self.weights).float().unflatten(1, (-1, 3))
        return self.body.motion(self.body.from_rotvecs(rotvecs))

    def _moments(self, takes: Sequence[Take]) -> tuple[Tensor, Tensor]:
        """X'X / n and X'Y / n, gathered a take at a time."""
        frames, products = sum(map(len, takes)), []
        for take in takes:
            x = self._inputs(take.prosody)
            y = self.body.to_rotvecs(self.body.rotations(take.motion)).flatten(1)
            products.append(x.T @ torch.cat([x, y], dim=1) / frames)
        total = torch.stack(products).sum(dim=0)
        return total[:, : len(total)], total[:, len(total) :]

    @staticmethod
    def _inputs(prosody: Tensor) -> Tensor:
        return pad(windows(prosody).flatten(1), (0, 1), value=1).double()


class MotionMatching:
    """Plays training motion a second at a time, cross-fading from each piece to the next.

    A piece is chosen for prosody like the speech's and a first pose near the current one, the two
    weighing equally.
    """

    PIECE, FADE = FPS, FPS // 3  # frames
    CHOICES = 3  # the best pieces, among which the seed picks
    MOST_PIECES = 20_000  # that are searched

    def __init__(self, dataset: Dataset) -> None:
        self.body, self.takes = dataset.body, dataset.train
        step = 1 + sum(map(len, self.takes)) // self.MOST_PIECES
        self.starts: list[tuple[Take, int]] = []
        heard, first, last = [], [], []
        for take in self.takes:
            frames = torch.arange(0, len(take) - self.PIECE - self.FADE, step)
            wrists = self.body.track(take.motion)[:, self.body.wrists].flatten(1)
            self.starts += [(take, frame) for frame in frames.tolist()]
            heard.append(sliding(take.prosody, self.PIECE)[frames].flatten(1))
            first.append(wrists[frames])
            last.append(wrists[frames + self.PIECE])
        self.heard, self.first, self.last = map(torch.cat, (heard, first, last))

    def __call__(self, prosody: Tensor, seed: int = 0) -> Motion:
        chosen = self._choose(prosody, torch.Generator().manual_seed(seed))
        pieces = torch.stack(
            [
                self.body.rotations(take.motion[frame : frame + self.PIECE + self.FADE])
                for take, frame in (self.starts[index] for index in chosen)
            ]
        )
        ramp = torch.linspace(0, torch.pi, self.FADE + 2)[1:-1, None, None]
        pieces[1:, : self.FADE] = slerp(
            pieces[:-1, self.PIECE :], pieces[1:, : self.FADE], (1 - ramp.cos()) / 2
        )
        return self.body.motion(pieces[:, : self.PIECE].flatten(0, 1)[: len(prosody)])

    def _choose(self, prosody: Tensor, rng: torch.Generator) -> list[int]:
        sound, place = (keys.var(dim=0).sum().clamp(min=1e-9) for keys in (self.heard, self.first))
        sizes, chosen = self.heard.square().sum(dim=1), list[int]()
        for piece in pad(prosody, (0, 0, 0, -len(prosody) % self.PIECE)).split(self.PIECE):
            cost = (sizes - 2 * self.heard @ piece.flatten()) / sound
            if chosen:
                cost += (self.first - self.last[chosen[-1]]).square().sum(dim=1) / place
            best = cost.topk(self.CHOICES, largest=False).indices
            chosen.append(int(best[torch.randint(self.CHOICES, (), generator=rng)]))
        return chosen


BASELINES: dict[str, Callable[[Dataset], Callable[[Tensor, int], Motion]]] = {
    "ridge": Ridge,
    "matching": MotionMatching,
}
