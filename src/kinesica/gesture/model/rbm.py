"""The two conditional restricted Boltzmann machines, and the rule that trains both.

Each layer, given what it is conditioned on, is an ordinary `RBM`.
"""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, softplus


class RBM(Protocol):
    """An RBM with binary hidden units. Every tensor is (..., units)."""

    def hidden(self, visible: Tensor) -> Tensor:
        """E[h | v]."""

    def visible(self, hidden: Tensor) -> Tensor:
        """E[v | h]."""

    def free_energy(self, visible: Tensor) -> Tensor:
        """F(v) = -log Σ_h exp(-E(v, h)), of shape (...)."""


def contrastive_divergence(rbm: RBM, data: Tensor, sweeps: int, rng: torch.Generator) -> Tensor:
    """F(data) - F(reconstruction), whose gradient is the CD update.

    The hidden units are sampled and the visible ones take their means, which is the usual way
    to keep sampling noise out of the weights.
    """
    with torch.no_grad():
        sample = data
        for _ in range(sweeps):
            probabilities = rbm.hidden(sample)
            draws = torch.rand(probabilities.shape, generator=rng).to(probabilities)
            sample = rbm.visible((draws < probabilities).to(probabilities))
    return (rbm.free_energy(data) - rbm.free_energy(sample)).mean()


def reconstruction_error(rbm: RBM, data: Tensor) -> Tensor:
    """The mean squared error of one pass up to the hidden units and back."""
    return (rbm.visible(rbm.hidden(data)) - data).square().mean()


def _weights(outputs: int, inputs: int, std: float) -> nn.Parameter:
    return nn.Parameter(std * torch.randn(outputs, inputs))


class ReducedCRBM(nn.Module):
    """Poses x under binary codes h, given the last `order` poses p.

        E = |x - a|²/2 - h·(b + B p) - x'W h

    The past reaches only the hidden units, so a code alone decides a pose.
    """

    def __init__(self, channels: int, hidden: int, order: int) -> None:
        super().__init__()
        self.weights = _weights(hidden, channels, 0.01)
        self.past_weights = _weights(hidden, order * channels, 0.01)
        self.visible_bias = nn.Parameter(torch.zeros(channels))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))

    def given(self, past: Tensor) -> RBM:
        """The RBM that follows the poses `past` (..., order, channels)."""
        return _GaussianRBM(self, linear(past.flatten(-2), self.past_weights, self.hidden_bias))

    def decode(self, codes: Tensor) -> Tensor:
        """E[x | h] = a + W h."""
        return linear(codes, self.weights.T, self.visible_bias)


@dataclass
class _GaussianRBM:
    layer: ReducedCRBM
    hidden_bias: Tensor

    def hidden(self, visible: Tensor) -> Tensor:
        return self._logits(visible).sigmoid()

    def visible(self, hidden: Tensor) -> Tensor:
        return self.layer.decode(hidden)

    def free_energy(self, visible: Tensor) -> Tensor:
        distance = (visible - self.layer.visible_bias).square().sum(-1)
        return distance / 2 - softplus(self._logits(visible)).sum(-1)

    def _logits(self, visible: Tensor) -> Tensor:
        return self.hidden_bias + linear(visible, self.layer.weights)


class FactoredCRBM(nn.Module):
    """Codes v under binary units h, given the last `order` codes q and a context c.

        g = 1 + Z'R'c        â = a + Av (g * Ap'q)        b̂ = b + Bh (g * Bp'q)
        E = -â·v - b̂·h - Σ_f g_f (Wv'v)_f (Wh'h)_f

    Without the 1, silence would switch every weight off. Codes meet the factors less their mean,
    which conditions the learning problem far better.
    """

    mean_code: Tensor

    def __init__(
        self, visible: int, hidden: int, order: int, factors: int, context: int, features: int
    ) -> None:
        super().__init__()
        self.context_features = _weights(features, context, 0.05)  # R
        self.feature_gates = _weights(factors, features, 0.05)  # Z
        self.visible_factors = _weights(factors, visible, 0.05)  # Wv
        self.hidden_factors = _weights(factors, hidden, 0.05)  # Wh
        self.past_factors = _weights(2 * factors, order * visible, 0.05)  # Ap over Bp
        self.past_to_visible = _weights(visible, factors, 0.05)  # Av
        self.past_to_hidden = _weights(hidden, factors, 0.05)  # Bh
        self.visible_bias = nn.Parameter(torch.zeros(visible))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))
        self.register_buffer("mean_code", torch.full((visible,), 0.5))

    @torch.no_grad()
    def centre_on(self, codes: Tensor) -> None:
        """Start as the RBM whose units are independent, with the means of `codes` (n, v)."""
        self.mean_code.copy_(codes.mean(0))
        self.visible_bias.copy_(self.mean_code.logit(1e-4))

    def gates(self, context: Tensor) -> Tensor:
        """g (..., factors) for a flat `context`."""
        return 1 + linear(linear(context, self.context_features), self.feature_gates)

    def given(self, past: Tensor, gates: Tensor, nudges: Tensor | None = None) -> RBM:
        """The RBM after the codes `past` (..., order, visible). `nudges` add to â and b̂."""
        factors = linear((past - self.mean_code).flatten(-2), self.past_factors)
        for_visible, for_hidden = factors.chunk(2, -1)
        visible_bias = linear(gates * for_visible, self.past_to_visible, self.visible_bias)
        hidden_bias = linear(gates * for_hidden, self.past_to_hidden, self.hidden_bias)
        if nudges is not None:
            on_visible, on_hidden = nudges.tensor_split([len(self.visible_bias)], -1)
            visible_bias, hidden_bias = visible_bias + on_visible, hidden_bias + on_hidden
        return _FactoredRBM(self, gates, visible_bias, hidden_bias)


@dataclass
class _FactoredRBM:
    layer: FactoredCRBM
    gates: Tensor
    visible_bias: Tensor
    hidden_bias: Tensor

    def hidden(self, visible: Tensor) -> Tensor:
        return self._logits(visible).sigmoid()

    def visible(self, hidden: Tensor) -> Tensor:
        factors = self.gates * linear(hidden, self.layer.hidden_factors)
        return (self.visible_bias + factors @ self.layer.visible_factors).sigmoid()

    def free_energy(self, visible: Tensor) -> Tensor:
        return -(self.visible_bias * visible).sum(-1) - softplus(self._logits(visible)).sum(-1)

    def _logits(self, visible: Tensor) -> Tensor:
        factors = self.gates * linear(visible - self.layer.mean_code, self.layer.visible_factors)
        return self.hidden_bias + factors @ self.layer.hidden_factors
