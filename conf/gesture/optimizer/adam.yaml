# Adam, at a rate that falls to zero in each phase
_target_: torch.optim.Adam
_partial_: true
lr: 0.007
fused: true
