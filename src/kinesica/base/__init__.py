"""What every wing stands on: refusals, safe files, progress bars and the model file."""
