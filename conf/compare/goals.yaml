# The metrics that lead tables and TensorBoard's HParams grid, in order.
headline:
  - entropy
  - ade
  - fde
  - min_ade
  - min_fde
  - kde_nll
  - navigation/arrivals
  - navigation/collisions
  - navigation/length_ratio
  - duel_metric/before
  - duel_metric/after

# Which way is better: min, max, or a value to be near. The first matching pattern holds, and a
# metric that matches none is shown without a ranking.
better:
  "entropy*": min
  "ade": min
  "fde": min
  "min_ade*": min
  "min_fde*": min
  "kde_nll": min
  "navigation/arrivals": max
  "navigation/collisions": min
  "navigation/length_ratio": min
  "duel_metric/*after": min
