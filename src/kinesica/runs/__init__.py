"""A run's folder and TensorBoard log, and the comparison of many runs."""
