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

    def make(seed=0, paced=True):
        torch.manual_seed(seed)
        generator = Generator(dataset.body, Architecture(12, 8, 4, noise=8, paced=paced))
        generator.model.space.fit(
            dataset.body.rotations(dataset.train[0].motion), dataset.body.rest
        )
        with torch.no_grad():
            for weights in generator.model.network.parameters():
                weights.normal_(std=0.4)
        return generator

    return make


@pytest.fixture(scope="session")
def generator(make_generator):
    return make_generator()


@pytest.fixture(scope="session")
def one_file(speech):
    return sorted(speech.glob("*.wav"))[0]
