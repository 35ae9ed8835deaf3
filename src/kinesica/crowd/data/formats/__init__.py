"""The track formats. Each has a test of a `TrackFile`, and a reader that gives `Rows`."""
