"""A robot among people: following them live, and planning a way through."""
