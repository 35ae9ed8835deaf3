# Lightning's DDP: several processes, or GPUs, each with batches of its own
devices: 2
