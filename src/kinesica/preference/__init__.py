"""Tuning any torch module from comparisons of two candidates."""
