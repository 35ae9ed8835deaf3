"""One short function a command: config in, library calls, results out."""
