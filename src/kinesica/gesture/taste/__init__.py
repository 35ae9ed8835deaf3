"""What can be liked about gestures: their visible qualities, and simulated judges of them."""
