"""The speaker that ships: gestures that we composed, timed by rules to the voice."""
