"""The cases of scripts/benchmark.py, a module for each part of the product."""
