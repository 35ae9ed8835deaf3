"""Plain functions that score forecasts and simulations against recordings."""
