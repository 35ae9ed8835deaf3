"""The gesture generator: two restricted Boltzmann machines, rolled out over speech."""
