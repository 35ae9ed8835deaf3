"""Tracks of people: the record, its readers, windows and the named data sets."""
