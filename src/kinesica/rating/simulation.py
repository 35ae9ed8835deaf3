"""TRANSITION."""

import pytorch_lightning as pl

from kinesica.preference.callback import TuneByDuels


def duel_callback(tuning, judge, generator, dataset, seed, log):  # type: ignore[no-untyped-def]
    if isinstance(tuning, dict):
        return pl.Callback()
    prepare = tuning.plan(generator, judge, dataset, seed)
    return TuneByDuels(prepare, tuning.duels, tuning.flip, tuning.always_keep, seed)
