"""Tuning a trained generator by duels: the clips, the simulated judges and the methods."""
