"""Studies in which people, or simulated judges, tune a gesture generator."""
