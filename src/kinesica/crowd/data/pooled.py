"""All of ETH/UCY as one data set, for the model that ships."""

from pathlib import Path

from kinesica.crowd.data.datasets import Dataset, benchmark_fold


def pooled_folds() -> Dataset:
    """Every recording's training part, and its validation part, which also stands in for a test."""
    folds = [benchmark_fold(scene) for scene in ("eth", "hotel")]  # each has what the other lacks
    train = {Path(scene.name).name: scene for fold in folds for scene in fold.train}
    validation = {Path(scene.name).name: scene for fold in folds for scene in fold.validation}
    return Dataset([*train.values()], [*validation.values()], [*validation.values()])
