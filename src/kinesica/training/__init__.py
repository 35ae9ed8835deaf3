"""The Lightning set-up that both models train under: trainer, callbacks, batches, optimizers."""
