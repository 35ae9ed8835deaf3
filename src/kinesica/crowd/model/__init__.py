"""The crowd model: a mixture of Gaussian processes, and the forecasts that it makes."""
