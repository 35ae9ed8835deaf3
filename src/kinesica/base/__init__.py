"""What both wings use: refusals, argument checks, safe files, progress bars and the model file."""
