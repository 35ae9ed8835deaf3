"""Ways to choose a crowd model's parameters from tracks."""
