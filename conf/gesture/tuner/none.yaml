# No duels: keep the model as it was trained
_target_: kinesica.rating.simulation.no_tuning
