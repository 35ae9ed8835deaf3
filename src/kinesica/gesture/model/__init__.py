"""Gesture generators: the protocol, the HFCRBM that implements it, and the taste controls."""
