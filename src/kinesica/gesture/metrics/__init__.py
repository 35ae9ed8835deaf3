"""Measures of gestures: statistics against a speaker, and the qualities that people notice."""
