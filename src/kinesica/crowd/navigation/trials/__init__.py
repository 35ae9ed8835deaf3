"""Closed-loop simulation: a robot with motors and a tracker, among people who walk by ORCA."""
