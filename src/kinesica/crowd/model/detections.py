"""Making the most of a tracker's detections: dropping wild ones, and averaging noisy ones.

Lengths are in strides and times in ticks. Tracks are (tracks, n, 2), NaN where unseen.
"""

import numpy as np
from numpy import ndarray

from kinesica.crowd.data.jumps import speed_limit, speeds

_LEAP, _SWERVE = 0.5, 2.5  # a step may be off by the first, and by the second for each tick
_SIGMAS = 6.0  # or by this many times as much as is usual in its track
_PRIOR = 3.0, 0.25  # the smoother's standard deviations of velocity and of acceleration
_LEAST_NOISE, _MOST_NOISE = 0.01, 1000.0  # beyond these, the smoother is ill-conditioned
_BRISK = 0.9  # the quantile of a recording's speeds
_DENSE = 1.5  # detections a tick, from which their scatter measures the noise
_LEAST_DETECTIONS = 5  # from which it is measured
_RAYLEIGH_MEDIAN = 1.1774  # the median length of a standard normal vector in the plane


def is_steady(points: ndarray, times: ndarray) -> bool:
    """Whether everyone is seen at every tick, and turns too gently for any step to be a jump."""
    step = points[:, 1:] - points[:, :-1]
    gentle = abs(step[:, 1:] - step[:, :-1]).max(initial=0) < _SWERVE / 2  # which NaN is not
    return bool(gentle and abs(times[:, 1:] - times[:, :-1] - 1).max(initial=0) < 1e-12)


def without_jumps(points: ndarray, times: ndarray, steps: int) -> ndarray:
    """`points` without the wild ones among each track's last `steps` ticks.

    A jump that the track does not return from is an id that has passed to another person, so
    everything before it goes.
    """
    jumps, rows = _jumps(points, times, steps)
    if not jumps.any():
        return points
    points = points.copy()
    seen = ~np.isnan(points[rows][..., 0])
    into, out = np.pad(jumps, ((0, 0), (1, 0))), np.pad(jumps, ((0, 0), (0, 1)))
    spike = into & out
    last = seen & ~np.pad(seen[:, 1:], ((0, 0), (0, 1)))
    wild = spike | (last & into & ~np.roll(spike, 1, axis=1))
    points[rows] = np.where(wild[..., None], np.nan, points[rows])

    jumps, rows = _jumps(points, times, steps)
    stale = np.pad(jumps[:, ::-1].cumsum(1)[:, ::-1] > 0, ((0, 0), (0, 1)))
    points[rows] = np.where(stale[..., None], np.nan, points[rows])
    return points


def cut_at_jumps(person: ndarray, times: ndarray, points: ndarray) -> tuple[ndarray, ndarray]:
    """The rows of a recording that are not wild, and their people, renumbered after each jump.

    The arguments are (rows,), (rows,) and (rows, 2), sorted by person and then by time. A jump is
    a step that nobody could take, and a wild point is one that jumps leave all by itself.
    """
    rows = np.arange(len(person))
    speed = speeds(person, times, points)
    if np.isnan(speed).all():
        return rows, person
    fastest = speed_limit(speed, _BRISK)
    alone = np.fmin(speed, np.roll(speed, -1)) > fastest  # by the steps to it and from it
    rows = rows[~alone]
    speed = speeds(person[rows], times[rows], points[rows])
    return rows, person[rows] + (speed > fastest).cumsum()


def measured_noise(points: ndarray, times: ndarray, steps: int) -> ndarray:
    """Each track's standard deviation (tracks,), or NaN if its detections are too sparse to tell.

    It comes from how far each detection lies from the line between the one before and the next.
    """
    place, time, _ = _recent(points, times, steps)
    step, wait = np.diff(place), np.diff(time)
    share = wait[:, :-1] / (wait[:, :-1] + wait[:, 1:])
    off = abs(step[:, :-1] - share * (step[:, :-1] + step[:, 1:]))
    noise = _median(off / np.sqrt(1 + share**2 + (1 - share) ** 2)) / _RAYLEIGH_MEDIAN
    enough = np.count_nonzero(~np.isnan(time), axis=1)[:, None] >= _LEAST_DETECTIONS
    return np.where(enough & (_median(wait) * _DENSE < 1), noise, np.nan)[:, 0]


def smooth(
    points: ndarray, times: ndarray, covariances: ndarray, steps: int
) -> tuple[ndarray, ndarray]:
    """Each track at `steps` whole ticks that end where it was last seen, from all its detections.

    This is the posterior of a path that runs straight between ticks and accelerates at random,
    given detections with the `covariances` (tracks, n, 2, 2).

    Returns:
        Its mean (tracks, steps, 2), and the standard deviation of its last point (tracks,).
    """
    seen = ~np.isnan(points[..., 0])
    latest = np.arange(len(points)), np.where(seen, times, -np.inf).argmax(1)
    origin, ticks = points[latest][:, None], times - times[latest][:, None] + (steps - 1)
    seen &= ticks > -1e-6
    hats = (1 - abs(ticks[..., None] - np.arange(steps))).clip(min=0) * seen[..., None]
    covariances = _bounded(np.where(seen[..., None, None], covariances, 0))
    (xx, xy), (yx, yy) = covariances.transpose(2, 3, 0, 1)
    precisions = np.array([[yy, -xy], [-yx, xx]]) / (xx * yy - xy * yx)  # (2, 2, tracks, n)

    weighted = hats.mT * precisions[..., None, :]
    information = (weighted @ hats).transpose(2, 0, 3, 1, 4).reshape(-1, 2 * steps, 2 * steps)
    evidence = np.einsum("ijatn,anj->ait", weighted, np.nan_to_num(points - origin))
    change = np.vstack([np.diff(np.eye(steps), n, 0) / s for n, s in enumerate(_PRIOR, 1)])
    posterior = np.linalg.inv(information + np.kron(np.eye(2), change.T @ change))
    mean = (posterior @ evidence.reshape(-1, 2 * steps, 1)).reshape(-1, 2, steps)
    return origin + mean.mT, np.sqrt(posterior.diagonal(0, 1, 2)[:, steps - 1 :: steps].mean(1))


def _bounded(covariances: ndarray) -> ndarray:
    """`covariances` (..., 2, 2) with from `_LEAST_NOISE` to `_MOST_NOISE` along every axis."""
    if covariances.max(initial=0) > _MOST_NOISE**2:
        variances, axes = np.linalg.eigh(covariances)
        covariances = axes * variances.clip(0, _MOST_NOISE**2)[..., None, :] @ axes.mT
    return covariances + _LEAST_NOISE**2 * np.eye(2)


def _jumps(points: ndarray, times: ndarray, steps: int) -> tuple[ndarray, tuple[ndarray, ndarray]]:
    """Which steps (tracks, n - 1) between recent detections nobody could take, and their index.

    Such a step is unlike the track's usual one, and also unlike both that adjoin it, which spares
    someone who breaks into a run.
    """
    place, time, rows = _recent(points, times, steps)
    wait = np.diff(time)
    velocity = np.diff(place) * (1 / wait)
    off = abs(velocity - _median(velocity.real) - 1j * _median(velocity.imag)) * wait
    allowed = _LEAP + _SWERVE * wait + _SIGMAS * _median(off)
    jumps = off > allowed
    if jumps.any():
        change = np.pad(abs(np.diff(velocity)), ((0, 0), (1, 1)), constant_values=np.nan)
        jumps &= np.fmin(change[:, :-1], change[:, 1:]) * wait > allowed
        jumps &= np.count_nonzero(wait > 0, axis=1)[:, None] > 2  # of two, either may be wrong
    return jumps, rows


def _recent(
    points: ndarray, times: ndarray, steps: int
) -> tuple[ndarray, ndarray, tuple[ndarray, ndarray]]:
    """The detections with the gaps closed, NaN but for the last `steps` ticks, and their index.

    Places are complex numbers.
    """
    unseen = np.isnan(points[..., 0])
    rows = np.arange(len(points))[:, None], np.argsort(unseen, stable=True)
    time = np.where(unseen, -np.inf, times)[rows]
    time[time < time.max(1, keepdims=True) - steps] = np.nan
    return (points[..., 0] + 1j * points[..., 1])[rows], time, rows


def _median(values: ndarray) -> ndarray:
    """The lower median (rows, 1) of each row's numbers, which `np.nanmedian` is slow to give."""
    values = np.sort(np.append(values, np.full((len(values), 1), np.nan), axis=1))
    middle = (np.count_nonzero(values == values, axis=1) - 1) // 2
    return values[np.arange(len(values)), middle, None]
