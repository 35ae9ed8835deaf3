import pytest
import torch

from kinesica.gesture.data.dataset import read_dataset
from kinesica.gesture.data.synthetic import write_synthetic
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import Architecture


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    """A folder with a minute of the synthetic speaker."""
    folder = tmp_path_factory.mktemp("speech")
    write_synthetic(folder, takes=3, seconds=21, seed=0)
    return folder


@pytest.fixture(scope="session")
def dataset(speech):
    return read_dataset(speech)


@pytest.fixture(scope="session")
def make_generator(dataset):
    """Small generators with random weights, large enough to move like a person."""

    def make(seed=0):
        torch.manual_seed(seed)
        sizes = {"hidden": 12, "factors": 8, "features": 4, "order": 2, "noise": 8}
        generator = Generator(
            dataset.body, Architecture(**sizes, feedback=True, paced=True, rests=True)
        )
        generator.space.fit(dataset.body.rotations(dataset.train[0].motion), dataset.body.rest)
        with torch.no_grad():
            for weights in generator.network.parameters():
                weights.normal_(std=0.4)
        return generator

    return make


@pytest.fixture(scope="session")
def generator(make_generator):
    return make_generator()


@pytest.fixture(scope="session")
def one_file(speech):
    return sorted(speech.glob("*.wav"))[0]
