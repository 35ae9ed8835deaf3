"""TEMPORARY: the old name, until its users have moved."""

from kinesica.crowd.model.inputs import ModelInputs as View

View.of_walkers = View.agent_centric
