"""Whether a classifier can tell generated motion from the speaker's, and whether it repeats."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.signal import butter, sosfiltfilt
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from torch import Tensor

from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.metrics.statistics import correlation, rate

CLIP, STRIDE = 2 * FPS, FPS // 5  # frames in a clip, and from one clip to the next
FOLDS, TREES = 5, 40
TREE_CLIPS = 1000  # the most that a tree is grown on. Neighbouring clips add little but time
LEAST_CLIPS = 40  # ten seconds: with fewer, a fold would have next to nothing to learn from
CUTOFF = 5  # Hz: above it lies the capture's noise, which a classifier hears and nobody sees

PASSAGE = 3 * FPS  # frames of motion that count as a repeat
LIKENESS = 0.4  # a repeat is nearer to the earlier passage than this share of its own movement
LEAST_MOVEMENT = 0.02  # metres: a passage that moves less is a rest, which may well recur
_BLOCK = 512  # passages compared at a time


def classifier_auc(generated: Sequence[Tensor], real: Sequence[Tensor]) -> float:
    """The area under the ROC curve of a random forest that tells 2 s clips of two sources apart.

    0.5 is chance and 1 is certainty. Each fold is one block of time in both sources, and clips
    that overlap it are not trained on, since neighbouring clips are nearly the same.

    Args:
        generated: For each of some takes, points (frames, points, 3) on the body.
        real: The same points of the speaker.
    """
    sources = [torch.cat(list(map(_clip_features, takes))) for takes in (generated, real)]
    features = torch.cat(sources).numpy()
    sizes = list(map(len, sources))
    labels, counts = np.repeat([1, 0], sizes), np.repeat(sizes, sizes)
    places = np.concatenate([np.arange(len(clips)) for clips in sources])
    overlap, chances = CLIP // STRIDE - 1, np.zeros(len(labels))
    for fold in range(FOLDS):
        first, last = counts * fold // FOLDS, counts * (fold + 1) // FOLDS
        tested = (first <= places) & (places < last)
        apart = (places < first - overlap) | (places >= last + overlap)
        drawn = TREE_CLIPS if apart.sum() > TREE_CLIPS else None
        forest = RandomForestClassifier(
            TREES, class_weight="balanced", max_samples=drawn, random_state=fold
        )
        forest.fit(features[apart], labels[apart])
        chances[tested] = forest.predict_proba(features[tested])[:, 1]
    return float(roc_auc_score(labels, chances))


def has_enough_clips(takes: Sequence[Tensor]) -> bool:
    """Whether `takes` are long enough to be a source for `classifier_auc`."""
    return sum(len(range(0, len(each) - CLIP + 1, STRIDE)) for each in takes) >= LEAST_CLIPS


def repetition(points: Tensor, within: int) -> float:
    """The share of 3 s passages of `points` (frames, points, 3) that repeat an earlier one.

    Only the movement about each passage's mean is compared, so a repeat cannot hide by standing a
    little elsewhere.

    Args:
        points: Such as the elbows and wrists, for at least `PASSAGE` frames.
        within: How many frames earlier the other passage may begin.
    """
    step = 2  # frames: arms change little in less
    passages = points[::step].flatten(1).unfold(0, PASSAGE // step, 1)
    passages = (passages - passages.mean(-1, keepdim=True)).flatten(1)
    passages = passages / (passages.shape[1] / 3) ** 0.5  # so that norms are RMS distances
    repeats = 0
    for late in torch.arange(len(passages)).split(_BLOCK):
        early = torch.arange(max(int(late[0]) - within // step, 0), int(late[-1]) + 1)
        lags, sizes = step * (late[:, None] - early), passages[late].norm(dim=1, keepdim=True)
        alike = torch.cdist(passages[late], passages[early]) < LIKENESS * sizes
        alike &= (lags >= PASSAGE) & (lags <= within) & (sizes > LEAST_MOVEMENT)
        repeats += int(alike.any(1).sum())
    return repeats / len(passages)


def _clip_features(points: Tensor) -> Tensor:
    """For each clip: where each point is and how it moves, and how their speeds go together."""
    smooth = sosfiltfilt(butter(4, CUTOFF, fs=FPS, output="sos"), points.numpy(), axis=0)
    clips = torch.from_numpy(smooth.copy()).unfold(0, CLIP, STRIDE).movedim(-1, 1)
    speeds = rate(clips)
    first, second = torch.triu_indices(points.shape[1], points.shape[1], 1)
    features = [
        clips.mean(1),
        clips.std(1),
        speeds.quantile(speeds.new_tensor([0.1, 0.5, 0.9]), dim=1).movedim(0, 1),
        rate(clips, 2).mean(1),
        rate(clips, 3).mean(1),
        correlation(speeds.mT[:, first], speeds.mT[:, second]),
    ]
    return torch.cat([each.flatten(1) for each in features], 1)
