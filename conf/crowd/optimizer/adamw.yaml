# Adam with weight decay, for the mixture
_target_: torch.optim.AdamW
_partial_: true
lr: 0.005
betas: [0.9, 0.98]
weight_decay: 0.05
fused: true
