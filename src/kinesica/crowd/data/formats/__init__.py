"""One small module per track format, with `recognises(file)` and `read(file, options) -> Rows`."""
