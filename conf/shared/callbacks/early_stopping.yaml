# Stop once the validation loss no longer falls
early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: validation/loss
  patience: 3  # epochs
  strict: false  # gestures have this loss only in their rollout epochs
