# Log the learning rate to TensorBoard
learning_rate:
  _target_: pytorch_lightning.callbacks.LearningRateMonitor
