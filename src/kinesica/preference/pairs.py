"""An evolutionary search for the duel, a pair of control settings and takes, that is worth most."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

PAIRS, PARENTS, ROUNDS = 128, 8, 3  # in each round the best of the pairs have mutated children
FIRST_MUTATION, LATER_MUTATION = 0.4, 0.15  # the share of the controls that are redrawn
SLIDING = 0.3  # the share of the children that only slide along their parent's direction
SHORTEST_SLIDE = 0.4  # the least gap between such a child's sides, so that a person can see it
RADIUS = 1.5  # the furthest that a side may be from the untuned controls


class Pairs(NamedTuple):
    """Some possible duels."""

    moves: Tensor  # of the controls, (pairs, 2, controls)
    takes: Tensor  # (pairs, 2)


def evolve(
    worth: Callable[[Pairs], Tensor], controls: int, takes: int, rng: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The moves (2, controls) and the takes (2,) of the pair with the most `worth` found."""
    untuned = Pairs(torch.zeros(PAIRS, 2, controls), torch.zeros(PAIRS, 2, dtype=torch.long))
    pairs = _mutate(untuned, FIRST_MUTATION, takes, rng)
    for _ in range(ROUNDS):
        best = worth(pairs).topk(PARENTS).indices.repeat(PAIRS // PARENTS)
        parents = Pairs(pairs.moves[best], pairs.takes[best])
        pairs = _mutate(parents, LATER_MUTATION, takes, rng)
        for child, parent in zip(pairs, parents, strict=True):
            child[:PARENTS] = parent[:PARENTS]  # so that the best are never lost
    best = worth(pairs).argmax()
    return pairs.moves[best], pairs.takes[best]


def _mutate(pairs: Pairs, share: float, takes: int, rng: torch.Generator) -> Pairs:
    """Redraw a share of the controls, mostly as opposites, and twice that share of the takes."""
    count, _, controls = pairs.moves.shape
    chosen, active = torch.rand(2, count, 1, controls, generator=rng)
    gap, middle = torch.randn(2, count, 1, controls, generator=rng)
    # The sides lie either way of a shared middle, and three controls in ten return to zero.
    fresh = (0.35 * middle + 0.5 * torch.cat([gap, -gap], 1)).clamp(-1, 1) * (active < 0.7)
    moves = torch.where(chosen < share, fresh, pairs.moves)
    moves = moves.where(torch.rand(count, 1, 1, generator=rng) > SLIDING, _slid(pairs.moves, rng))
    redrawn, shared = torch.rand(2, count, 2, generator=rng)
    shown = pairs.takes.where(redrawn > 2 * share, torch.randint(takes, (count, 2), generator=rng))
    shown = shown.where(shared[:, :1] > share, shown[:, :1])  # some show one take on both sides
    return Pairs(moves.flatten(0, 1).renorm(2, 0, RADIUS).view_as(moves), shown)


def _slid(moves: Tensor, rng: torch.Generator) -> Tensor:
    """Random pairs on the line through zero along which each pair differs.

    Comparing two places on one line is how an ideal level is found.
    """
    line = normalize(moves.diff(dim=1), p=torch.inf, dim=2)
    length, place = torch.rand(2, len(moves), 1, 1, generator=rng)
    length = SHORTEST_SLIDE + (1 - SHORTEST_SLIDE) * length
    start = (2 - length) * place - 1
    return torch.cat([start, start + length], 1) * line
