"""The crowd models, one GP and a mixture of them, and the forecasts that they make."""
