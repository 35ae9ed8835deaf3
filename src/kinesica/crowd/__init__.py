"""People walking: tracks, Gaussian-process forecasts, planning and metrics."""
