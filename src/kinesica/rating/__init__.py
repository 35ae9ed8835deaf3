"""Studies in which people tune or rank gesture generators."""
