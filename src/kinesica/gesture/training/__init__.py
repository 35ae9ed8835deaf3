"""Training a generator: contrastive divergence layer by layer, then rollouts."""
