from types import SimpleNamespace

import numpy as np
import pytest

from kinesica.gesture.model.phrases.memory import REMEMBERED, Memory

STILL, TWIN, OTHER = 0, 400, 800


@pytest.fixture
def memory():
    """It has played frames 200 to 400. Their twin is the same movement, 20 cm further on."""
    first, other = 0.02 * np.random.default_rng(0).standard_normal((2, 200, 12)).cumsum(1)
    still = np.zeros((200, 12))
    arms = np.concatenate([still, first, first + 0.2, still, other, still]).astype(np.float32)
    remaining = np.tile(np.arange(200)[::-1], 6)
    memory = Memory(SimpleNamespace(arms=arms, idle=1000, remaining=remaining, nearest=round))
    play(memory, 200, 200)
    return memory


def play(memory, first, frames):
    memory.join(first)
    for place in range(first, first + frames):
        memory.add(place)


@pytest.mark.parametrize(("first", "echo"), [(TWIN, 1), (OTHER, 0), (STILL, 0)])
def test_the_same_movement_is_an_echo_wherever_it_was_recorded(memory, first, echo):
    play(memory, first, 112)
    assert memory.echo(1) == pytest.approx(echo, abs=0.15)


def test_a_jump_elsewhere_ends_an_echo(memory):
    play(memory, TWIN, 62)
    assert memory.echo(1, OTHER) < memory.echo(1) - 0.3


def test_old_movement_is_forgotten(memory):
    for _ in range(REMEMBERED // 200 + 2):
        play(memory, STILL, 200)
    play(memory, TWIN, 112)
    assert memory.echo(1) == 0
