# Gradient descent with momentum and weight decay, the classic way to train an RBM
_target_: torch.optim.SGD
_partial_: true
lr: 0.01
momentum: 0.9
weight_decay: 0.0002
