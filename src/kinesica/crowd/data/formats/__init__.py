"""One small module per track format. Each reports what a file says and converts nothing."""
