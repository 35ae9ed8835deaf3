"""Both layers against sums over every state of a tiny machine, from the energies as printed."""

from itertools import product

import pytest
import torch

from kinesica.gesture.model.rbm import FactoredCRBM, ReducedCRBM, contrastive_divergence


def states(units):
    return torch.tensor(list(product([0.0, 1.0], repeat=units)), dtype=torch.float64)


def scrambled(layer, seed):
    torch.manual_seed(seed)
    for tensor in layer.double().state_dict().values():
        tensor.normal_(std=0.7)
    return layer


def reduced_energy(layer, x, h, past):
    bias = layer.hidden_bias + layer.past_weights @ past.flatten()
    return (x - layer.visible_bias).square().sum() / 2 - h @ bias - h @ layer.weights @ x


def factored_energy(layer, v, h, past, context):
    gates = 1 + layer.feature_gates @ layer.context_features @ context
    past_a, past_b = layer.past_factors.chunk(2)
    history = (past - layer.mean_code).flatten()
    a = layer.visible_bias + layer.past_to_visible @ (gates * (past_a @ history))
    b = layer.hidden_bias + layer.past_to_hidden @ (gates * (past_b @ history))
    factors = layer.visible_factors, layer.hidden_factors
    return -a @ v - b @ h - torch.einsum("f,fi,fj,i,j", gates, *factors, v - layer.mean_code, h)


def factored(seed):
    """A machine of 3 visible and 4 hidden units, and its energy in every pair of states."""
    layer = scrambled(FactoredCRBM(3, 4, order=2, factors=5, context=6, features=2), seed)
    past, context = torch.rand(2, 3).double(), torch.randn(6).double() / 2
    energies = [factored_energy(layer, v, h, past, context) for v in states(3) for h in states(4)]
    return layer, layer.given(past, layer.gates(context)), torch.stack(energies).view(8, 16)


@pytest.mark.parametrize("seed", range(3))
def test_reduced_machine_matches_enumeration(seed):
    layer = scrambled(ReducedCRBM(channels=2, hidden=4, order=3), seed)
    past, x, hidden = torch.randn(3, 2).double(), torch.randn(2).double(), states(4)
    energies = torch.stack([reduced_energy(layer, x, h, past) for h in hidden])
    machine = layer.given(past)
    torch.testing.assert_close(machine.free_energy(x), -(-energies).logsumexp(0))
    torch.testing.assert_close(machine.hidden(x), (-energies).softmax(0) @ hidden)


def test_a_code_decodes_to_the_pose_of_least_energy_whatever_the_past():
    layer = scrambled(ReducedCRBM(channels=2, hidden=4, order=3), 0)
    for h in states(4):
        past = torch.randn(3, 2).double()
        x = layer.given(past).visible(h).detach().requires_grad_()
        (slope,) = torch.autograd.grad(reduced_energy(layer, x, h, past), x)
        assert slope.abs().max() < 1e-12


@pytest.mark.parametrize("seed", range(3))
def test_factored_machine_matches_enumeration(seed):
    _, machine, energies = factored(seed)
    visible, hidden = states(3), states(4)
    torch.testing.assert_close(machine.free_energy(visible), -(-energies).logsumexp(1))
    torch.testing.assert_close(machine.hidden(visible), (-energies).softmax(1) @ hidden)
    torch.testing.assert_close(machine.visible(hidden), (-energies).softmax(0).T @ visible)


def test_contrastive_divergence_has_the_enumerated_expectation():
    _, machine, energies = factored(0)
    chances = (-energies[5]).softmax(0)
    fantasies = (-energies).softmax(0).T @ states(3)
    expected = machine.free_energy(states(3)[5]) - chances @ machine.free_energy(fantasies)
    data = states(3)[5].expand(100_000, -1)
    loss = contrastive_divergence(machine, data, 1, torch.Generator().manual_seed(0))
    assert loss.item() == pytest.approx(expected.item(), abs=0.02)


def test_contrastive_divergence_raises_the_exact_likelihood():
    torch.manual_seed(0)
    layer = FactoredCRBM(3, 4, order=1, factors=6, context=1, features=2)
    # The context decides which of two codes follows the same past.
    past, context = torch.zeros(2, 1, 3), torch.tensor([[-1.0], [1.0]])
    data = torch.tensor([[1.0, 1.0, 0.0], [0.0, 0.0, 1.0]])

    def likelihood():
        machine = layer.given(past, layer.gates(context))
        partition = (-machine.free_energy(states(3).float()[:, None])).logsumexp(0)
        return (-machine.free_energy(data) - partition).exp()

    assert likelihood().max() < 0.2
    optimizer, random = torch.optim.Adam(layer.parameters(), 0.03), torch.Generator().manual_seed(0)
    for _ in range(100):
        optimizer.zero_grad()
        machine = layer.given(past, layer.gates(context))
        contrastive_divergence(machine, data, 3, random).backward()
        optimizer.step()
    assert likelihood().min() > 0.9
