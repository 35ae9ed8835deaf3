"""Ways to judge a crowd model."""
