# The metrics that lead tables and TensorBoard's HParams grid, in order.
headline:
  - ade
  - fde
  - min_ade
  - min_fde
  - kde_nll
  - navigation/arrivals
  - navigation/collisions
  - navigation/length_ratio
  - crowdnav/successes
  - crowdnav/duration
  - indoors/arrivals
  - indoors/contacts_toward
  - indoors/wall_contacts
  - indoors/duration
  - full_entropy
  - similarity/absolute_difference
  - similarity/progressive_difference
  - tuning/entropy_before
  - tuning/entropy_after
  - entropy
  - gesture/auc
  - gesture/speed
  - gesture/jerk
  - gesture/spread
  - gesture/hellinger
  - gesture/frechet
  - gesture/coupling
  - gesture/paper_metric
  - duel_metric/before
  - duel_metric/after
  - duel_metric/held_out_gain

# The other methods that runs score, as NAME/METRIC or SUBJECT/NAME/METRIC. Each gets a row.
baselines:
  [linear_filter, constant_velocity, social_force, velocity_obstacles, dynamic_window, orca, igp,
   straight_line, matching, ridge]
# Likewise the recordings themselves, which are not ranked.
references: [recorded, mocap, human]
subjects: [gesture, navigation, crowdnav, indoors, similarity, tuning, duel_metric]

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
  "navigation/foreseeable_collisions": min
  "navigation/clearance": max
  "navigation/time_frozen": min
  "navigation/duration_ratio": min
  "crowdnav/successes": max
  "crowdnav/arrivals": max
  "crowdnav/contacts*": min
  "crowdnav/clearance": max
  "crowdnav/duration": min
  "indoors/successes": max
  "indoors/arrivals": max
  "indoors/contacts*": min
  "indoors/wall_contacts": min
  "indoors/interruptions": min
  "indoors/clearance": max
  "indoors/duration": min
  "indoors/turning": min
  "collision_rate": min
  "coverage/50": 0.5
  "coverage/90*": 0.9
  "gain": max
  "full_entropy*": min
  "similarity/*": min
  "tuning/*after": min
  "duel_metric/*gain": max
  "gesture/speed": 1
  "gesture/jerk": 1
  "gesture/spread": 1
  "gesture/novelty": 1
  "gesture/paper_metric": min
  "gesture/hellinger": min
  "gesture/frechet": min
  "gesture/intrusion": min
  "gesture/auc": min
  "gesture/hand_intrusion": min
  "gesture/foot_sliding": min
  "gesture/repetition": min
  "gesture/fingers": 1
  "gesture/legs": 1
  "gesture/pelvis": 1
