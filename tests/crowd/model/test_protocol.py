import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import interp1d

import kinesica
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.model.protocol import CheckedForecaster

GAP = [np.nan, np.nan]


class Answers:
    """Keeps the history that it was given, and answers with a function of the wanted shape."""

    def __init__(self, answer=np.zeros):
        self.answer, self.step, self.memory = answer, print, []  # names that mean something else

    def forecast(self, history, dt, horizon):
        self.history = history
        return self.answer((len(history), horizon, 2))


def shown(history, dt=0.5, steps=4, **options):
    model = Answers()
    CheckedForecaster(model, steps).forecast(np.array(history, dtype=float), dt, 1, **options)
    return model.history


def test_gaps_newcomers_and_missed_frames_are_filled_in():
    history = shown(
        [
            [[0, 0], GAP, GAP, [3, 6]],
            [GAP, GAP, GAP, [5, 5]],
            [GAP, GAP, [1, 0], [2, 0]],
            [[0, 0], [0, 1], [0, 3], GAP],
        ]
    )
    expected = [
        [[0, 0], [1, 2], [2, 4], [3, 6]],
        [[5, 5]] * 4,
        [[-1, 0], [0, 0], [1, 0], [2, 0]],
        [[0, 0], [0, 1], [0, 3], [0, 5]],
    ]
    np.testing.assert_allclose(history, expected, atol=1e-12)


def test_a_history_always_has_a_last_step_to_repeat():
    assert shown([[[1, 2]]], steps=1).tolist() == [[[1, 2], [1, 2]]]


@given(st.integers(0, 2**31))
def test_an_uneven_clock_is_evened_out_as_scipy_interpolates(seed):
    rng = np.random.default_rng(seed)
    times = np.sort(np.c_[rng.uniform(-3, 0, (3, 8)), [[-3, 0]] * 3])
    history = rng.normal(size=(3, 10, 2))
    expected = [
        interp1d(t, h, axis=0)([-1.5, -1, -0.5, 0]) for t, h in zip(times, history, strict=True)
    ]
    np.testing.assert_allclose(shown(history, times=times), expected, atol=1e-9)


def test_a_forecaster_cannot_change_the_recording():
    history, model = np.ones((1, 8, 2)), Answers()
    CheckedForecaster(model).forecast(history, 0.4, 1)
    model.history[:] = 0
    assert history.all()


def test_crowds_come_one_at_a_time_unless_it_takes_groups():
    class Grouped:
        def forecast(self, history, dt, horizon, groups=None): ...

    windows = cut_windows([kinesica.simulate_crowd(10)], 0.4)
    alone, together = (
        list(CheckedForecaster(m).batches(windows, 100)) for m in (Answers(), Grouped())
    )
    assert [len(batch) for batch in alone] == np.bincount(windows.window).tolist()
    assert len(together) == pytest.approx(len(windows) / 100, abs=1)
    assert sum(batch.window.max() + 1 for batch in together) == len(alone)


def test_samples_may_be_torchs_and_their_mean_is_the_path():
    def answer(shape):
        return torch.arange(3.0, requires_grad=True).view(3, 1, 1, 1).expand(3, *shape)

    forecast = CheckedForecaster(Answers(answer)).forecast(np.ones((2, 8, 2)), 0.5, 4)
    assert forecast.path.tolist() == np.ones((2, 4, 2)).tolist()
    assert forecast.times.tolist() == [0.5, 1, 1.5, 2]
    assert forecast[1].sample(2).shape == (2, 1, 4, 2)
    with pytest.raises(kinesica.InputError, match=r"4 samples are needed, but .* gave 3"):
        forecast.sample(4)


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (lambda shape: np.zeros(shape)[:, 0], r"shape \(2, 4, 2\) or \(samples, 2, 4, 2\)"),
        (lambda shape: np.zeros(shape).swapaxes(0, 1), r"not \(4, 2, 2\)"),
        (lambda shape: np.full(shape, np.nan), "without NaN"),
        (lambda shape: np.full(shape, np.inf), "infinite"),
        (lambda shape: np.zeros((0, *shape)), "every agent"),
        (lambda shape: None, "shape"),
        (
            lambda shape: kinesica.load("pedestrians").forecast(np.ones((2, 8, 2))),
            "other agents or times",
        ),
    ],
)
def test_a_bad_answer_is_refused_in_one_line(answer, complaint):
    with pytest.raises(
        kinesica.InputError, match=f"^The result of Answers.forecast .*{complaint}.*$"
    ):
        CheckedForecaster(Answers(answer)).forecast(np.ones((2, 8, 2)), 0.4, 4)


def test_goals_are_refused_even_if_it_would_swallow_them():
    class Swallows:
        def forecast(self, history, dt, horizon, **options): ...

    with pytest.raises(kinesica.InputError, match="takes no goals"):
        CheckedForecaster(Swallows()).forecast(np.ones((1, 8, 2)), 0.4, 1, goals=np.ones((1, 2)))


@pytest.mark.parametrize("model", ["pedestrians", None, Answers, lambda history, dt, horizon: 0])
def test_what_is_no_forecaster_is_refused(model):
    with pytest.raises(kinesica.InputError, match=r"forecast\(history, dt, horizon\)"):
        CheckedForecaster(model)
