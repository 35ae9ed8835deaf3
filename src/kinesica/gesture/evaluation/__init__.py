"""The evaluations that a gesture run can choose, and their baselines."""
