"""Crowds that are stepped forward in time: social force, and the built-in data made with it."""
