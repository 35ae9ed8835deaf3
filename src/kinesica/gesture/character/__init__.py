"""Rigged characters: finding their bones, moving them as a speaker moves, and saving them."""
