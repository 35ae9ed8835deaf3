"""The speaker that the gesture cases share."""

from pathlib import Path

import torch
from hydra.utils import instantiate

from kinesica.commands.conf import read_conf
from kinesica.gesture.data.dataset import Dataset, read_dataset
from kinesica.gesture.model.generator import Generator

TAKE = "zeggs_speech/067_Speech_2"


def untrained(data: Path, model: str) -> tuple[Generator, Dataset]:
    """A generator for 75 joints, and its data. What its weights are does not change its speed."""
    dataset = read_dataset(data / Path(TAKE).parent)
    torch.manual_seed(0)
    generator = Generator(dataset.body, instantiate(read_conf(f"gesture/model/{model}")))
    generator.model.space.fit(dataset.body.rotations(dataset.train[0].motion), dataset.body.rest)
    generator.model.collect(dataset.train)
    return generator, dataset
