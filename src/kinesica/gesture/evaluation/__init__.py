"""How lifelike generated gestures are, beside the human and simple baselines."""
