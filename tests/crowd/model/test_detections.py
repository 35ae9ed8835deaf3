import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kinesica
from kinesica.crowd.model.detections import cut_at_jumps, measured_noise, smooth, without_jumps

TIMES = np.arange(-28, 1) / 10


def walks(people, times=TIMES, seed=0):
    """Gently turning walks (people, times, 2), in metres."""
    random = np.random.default_rng(seed)
    heading, turn = random.uniform(0, 7, (people, 1)), random.normal(0, 0.04, (people, 1))
    points = (
        1.3 * times * np.exp(1j * (heading + turn * times / 2)) + 50 * np.arange(people)[:, None]
    )
    return np.stack([points.real, points.imag], -1)


def error(model, history, **options):
    forecast = model.forecast(history, **options)
    truth = walks(len(history), forecast.times.numpy())
    return np.linalg.norm(forecast.path.numpy() - truth, axis=-1).mean()


def test_the_smoother_is_the_least_squares_solution():
    random, steps = np.random.default_rng(0), 5
    times, points = np.sort(random.uniform(-4, 0, 9)), random.normal(size=(9, 2))
    times[-1], roots = 0, random.normal(size=(9, 2, 2))
    covariances = roots @ roots.mT
    mean, deviation = smooth(points[None], times[None], covariances[None], steps)

    hats = np.array([np.interp(times, np.arange(-4, 1), unit) for unit in np.eye(steps)]).T
    whiten = np.linalg.inv(np.linalg.cholesky(covariances + 1e-4 * np.eye(2)))
    prior = [np.diff(np.eye(steps), axis=0) / 3, np.diff(np.eye(steps), 2, axis=0) / 0.25]
    design = np.vstack([*map(np.kron, hats, whiten), np.kron(np.vstack(prior), np.eye(2))])
    wanted = np.r_[(whiten @ points[..., None]).ravel(), np.zeros(len(design) - 18)]
    np.testing.assert_allclose(mean.ravel(), np.linalg.lstsq(design, wanted)[0], atol=1e-8)
    variances = np.linalg.inv(design.T @ design).diagonal()
    assert deviation == pytest.approx(np.sqrt(variances[-2:].mean()))


def test_noise_is_measured_on_an_uneven_clock_but_not_from_sparse_detections():
    random = np.random.default_rng(0)
    times = np.sort(random.uniform(-7, 0, (300, 40)))
    points = random.normal(times[..., None] * [1.5, 0.5], 0.2)
    assert measured_noise(points, times, 8).mean() == pytest.approx(0.2, rel=0.05)
    ticks = np.broadcast_to(np.arange(40.0), times.shape)
    assert np.isnan(measured_noise(points, ticks, 8)).all()


@given(st.integers(0, 7), st.floats(0, 6.3), st.floats(6, 1e4))
def test_a_wild_point_and_no_other_is_dropped(step, bearing, size):
    times = np.arange(-7.0, 1)[None]
    points = walks(1, 0.4 * times[0]) / 0.35
    points[0, step] += size * np.array([np.cos(bearing), np.sin(bearing)])
    assert np.flatnonzero(np.isnan(without_jumps(points, times, 8)[0, :, 0])).tolist() == [step]


def test_a_run_is_kept_and_an_id_that_changed_hands_starts_anew():
    run, swap = np.array([[0, 0, 0, 0, 0, 4, 8, 12], [0, 1, 2, 3, 20, 21, 22, 23]], float)
    points = np.stack([run, swap])[..., None] * [1, 0]
    kept = ~np.isnan(without_jumps(points, np.tile(np.arange(8.0), (2, 1)), 8)[..., 0])
    assert kept.tolist() == [[True] * 8, [False] * 4 + [True] * 4]


@pytest.mark.parametrize("noise", [None, 0.1])
def test_every_detection_of_a_quick_tracker_is_used(shipped, noise):
    seen = np.random.default_rng(1).normal(walks(300), 0.1)
    every = error(shipped, seen, times=TIMES, noise=noise)
    assert every < 0.93 * error(shipped, seen[:, ::4], noise=noise)


def test_a_detection_counts_by_its_own_covariance(shipped):
    history = walks(20, TIMES[::4])
    covariances = np.tile(0.02**2 * np.eye(2), (20, 8, 1, 1))
    history[:, -1, 0] += 0.6
    vague_in_x, vague_in_y = covariances.copy(), covariances.copy()
    vague_in_x[:, -1, 0, 0] = vague_in_y[:, -1, 1, 1] = 1.0
    assert error(shipped, history, noise=vague_in_x) < 0.3 * error(
        shipped, history, noise=vague_in_y
    )


@pytest.mark.parametrize("step", [0, 14, 27, 28])
def test_a_wild_point_leaves_the_forecast_as_it_was(shipped, step):
    seen = np.random.default_rng(1).normal(walks(20), 0.03)
    wild, missed = seen.copy(), seen.copy()
    wild[:, step], missed[:, step] = seen[:, step] + [2, -3], np.nan
    paths = [shipped.forecast(history, times=TIMES).path for history in (wild, missed)]
    np.testing.assert_allclose(*paths)


@pytest.mark.parametrize(
    "noise", [-0.1, "loud", np.ones(5), np.tile([[1, 2], [2, 1]], (6, 8, 1, 1))]
)
def test_what_is_no_noise_is_refused(shipped, crowd, noise):
    with pytest.raises(kinesica.InputError, match=r"^noise must"):
        shipped.forecast(crowd, noise=noise)


@pytest.mark.parametrize("noise", [20, 1e9, 1e100])
def test_a_useless_tracker_gives_a_vague_forecast(shipped, noise):
    forecast = shipped.forecast(walks(1, TIMES[::4]), noise=noise)
    assert forecast.covariances.diagonal(dim1=-2, dim2=-1).min() > 5**2


def test_a_detection_that_tells_only_one_axis_is_used_along_it():
    points, ticks = np.zeros((1, 8, 2)), np.arange(-7.0, 1)[None]
    points[0, -1] = 5, -3  # which is (1, 1) + 4 (1, -1)
    covariances = np.zeros((1, 8, 2, 2))
    covariances[0, -1] = 1e12 * np.array([[1, -1], [-1, 1]])
    np.testing.assert_allclose(smooth(points, ticks, covariances, 8)[0][0, -1], [1, 1], atol=0.01)


def test_a_recording_is_cut_only_at_steps_that_are_quick_for_it_too():
    person, ticks = np.repeat([0, 1], 20), np.tile(np.arange(20.0), 2)
    points = np.outer(ticks, [1, 0])
    for pace in (1, 30):
        rows, numbers = cut_at_jumps(person, ticks, pace * points)
        assert (rows.tolist(), numbers.tolist()) == (list(range(40)), person.tolist())
    points[[0, 5], 1] = points[30:, 1] = 50
    rows, numbers = cut_at_jumps(
        np.r_[person, [2] * 20], np.r_[ticks, ticks[:20]], np.r_[points, np.zeros((20, 2))]
    )
    assert set(range(60)) - set(rows) == {0, 5}
    assert np.bincount(numbers).tolist() == [18, 10, 10, 20]
