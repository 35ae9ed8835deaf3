"""People gesturing: mocap, prosody, the HFCRBM, metrics and rendering."""
