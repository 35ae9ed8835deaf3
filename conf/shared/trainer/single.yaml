# One process. +trainer.NAME=VALUE adds an argument of Lightning's Trainer
devices: 1
