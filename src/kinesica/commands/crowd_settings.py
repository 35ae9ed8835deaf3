"""Which of a crowd run's settings apply to its model. Those typed in vain are refused."""

from collections.abc import Collection
from pydoc import locate
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from kinesica.base.arguments import flag, one_of
from kinesica.base.errors import InputError
from kinesica.commands.composition import build, resolved
from kinesica.crowd.evaluation.entropy import Entropy
from kinesica.crowd.fitting.optimizers import Optimizer
from kinesica.crowd.fitting.strategies import Strategy
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.trainable import TrainableForecaster

# Keys that act only through an interpolation elsewhere in the config.
_INTERPOLATED = ("training_steps", "paper", "interaction.h", "model.prior.kernel")


def settle(config: DictConfig, typed: Collection[str]) -> dict[str, Any]:
    """Make `config` say what will run, or refuse it. `typed` are the keys on the command line.

    A strategy brings its model along by Hydra's defaults, so a model cannot also bring its
    strategy. Here a model with nothing to fit switches the strategy and the optimizer off. To
    know that, the model is built, and it is returned under the name `model`.
    """
    one_of(config.unit, "unit", ("m", "px"))
    resolved(config)  # refuses a missing value before anything is built
    with open_dict(config):
        _settle_model(config, typed)
        model = _build_model(config)
        _settle_fitting(config, typed, model)
        _settle_interaction(config, typed, model)
        _settle_one_step(config, typed)
    if isinstance(model, TrainableForecaster):
        model.settings()  # refuses a kernel that could not be saved after training
    elif config.device != "cpu":
        raise InputError(f"device={config.device} does not apply to a {type(model).__name__}.")
    text = str(OmegaConf.to_container(config)).replace("${unit}", config.unit)
    for key in _among(typed, _INTERPOLATED):
        if not any(f"${{{key}{end}" in text for end in "}."):
            raise InputError(f"{key} would be ignored: no other setting of this run reads it.")
    return {"model": model}


def scores_recordings(config: DictConfig) -> bool:
    """Whether the evaluation reads the data set, so that the run adds an entropy and pictures."""
    return getattr(locate(config.evaluation._target_), "scores_recordings", True)


def _build_model(config: DictConfig) -> Any:
    """The run's forecaster. A GP's `prior` is no argument, but a second place for its `kernel`."""
    node = config.model
    if _is_a(node, PedestrianGP):
        arguments: Any = OmegaConf.to_container(node, resolve=True)
        node = DictConfig({name: value for name, value in arguments.items() if name != "prior"})
    model = build(node)
    if not callable(getattr(model, "forecast", None)):
        raise InputError(f"{node._target_} gives no forecaster: it has no method `forecast`.")
    return model


def _settle_model(config: DictConfig, typed: Collection[str]) -> None:
    """Give a class that is named in place of ours only its typed arguments, and pass a `kernel`."""
    if "model._target_" in typed and "model" not in typed:
        for name in list(config.model) if not _is_a(config.model, MixtureForecaster) else ():
            if not _among(typed, [f"model.{name}"]):
                del config.model[name]
    if not _is_a(config.model, MixtureForecaster):
        _refuse(typed, ["adaptable"], "it is for a new model=mixture")
    elif not flag(config.adaptable, "adaptable"):
        for name in ("precedents", "far_reach"):
            config.model[name] = config.model[name] if f"model.{name}" in typed else 0
    if config.kernel is not None:
        _refuse(typed, ["model.kernel"], "kernel= takes its place")
        if "kernel" not in config.model and not _is_a(config.model, TrainableForecaster):
            raise InputError("kernel= would be ignored: it is for model=gp and model=mixture.")
        config.model.kernel = "${kernel}"


def _settle_fitting(config: DictConfig, typed: Collection[str], model: Any) -> None:
    name, ours = type(model).__name__, isinstance(model, TrainableForecaster)
    if flag(config.finetune, "finetune") and not (ours and model.trained and config.strategy):
        raise InputError("Fine-tuning needs a strategy and a trained model: set model=saved.")
    if config.strategy is None:
        return
    built_in = config.strategy._target_.startswith("kinesica.")
    asked = config.finetune or _among(typed, ["strategy", "training_steps"])
    if built_in and not (ours and (asked or not model.trained)):
        reason = "a saved model is fitted only with finetune=true"
        reason = reason if ours else f"a {name} has nothing that our strategies fit"
        _refuse(typed, ["strategy", "training_steps", "optimizer"], reason)
        config.strategy = config.optimizer = None
    elif _is_a(config.strategy, Strategy):
        if not isinstance(model, PedestrianGP):
            raise InputError(f"This strategy fits no {name}: use model=gp, or strategy=mixture.")
        if not build(config.strategy).learns:
            _refuse(typed, ["optimizer"], "this strategy fits nothing")
            config.optimizer = None
    elif built_in and not isinstance(model, MixtureForecaster):
        raise InputError("strategy=mixture needs model=mixture; for model=gp, try strategy=joint.")
    elif built_in and _is_a(config.optimizer, Optimizer):
        raise InputError("strategy=mixture needs a torch optimizer, such as optimizer=adamw.")


def _settle_interaction(config: DictConfig, typed: Collection[str], model: Any) -> None:
    """Only a new mixture can be told how many neighbours to read."""
    if _is_a(config.model, MixtureForecaster):
        if _among(typed, ["model.neighbours"]):
            _refuse(typed, ["interaction.neighbours"], "model.neighbours takes its place")
            if config.model.neighbours and not any(config.interaction.values()):
                _refuse(typed, ["interaction"], "model.neighbours takes its place")
        return
    reads = model.network.neighbours if isinstance(model, MixtureForecaster) else 0
    asked = {"interaction", "interaction.neighbours"} & {*typed}
    if asked and config.interaction.get("neighbours", 0) != reads:
        raise InputError(
            f"This saved mixture reads {reads} neighbours, which interaction= cannot change."
            if isinstance(model, MixtureForecaster)
            else "interaction=learned needs model=mixture and strategy=mixture."
        )
    config.interaction.neighbours = reads


def _settle_one_step(config: DictConfig, typed: Collection[str]) -> None:
    """Make the entropy that a run reports on the side follow its evaluation."""
    if _is_a(config.evaluation, Entropy):
        _refuse(typed, ["one_step"], "evaluation=entropy has these settings itself")
        config.one_step = OmegaConf.to_container(config.evaluation)
    elif not scores_recordings(config):
        _refuse(typed, ["one_step"], "this evaluation scores no recordings")
    elif "split" in config.evaluation and "one_step.split" not in typed:
        config.one_step.split = "${evaluation.split}"  # so validation runs leave the test alone


def _is_a(node: DictConfig, base: type) -> bool:
    target = locate(node._target_)
    return isinstance(target, type) and issubclass(target, base)


def _among(typed: Collection[str], sections: Collection[str]) -> list[str]:
    """The `typed` keys that are one of `sections`, or lie inside one."""
    return [key for key in typed if any(f"{key}.".startswith(f"{name}.") for name in sections)]


def _refuse(typed: Collection[str], sections: Collection[str], reason: str) -> None:
    for key in _among(typed, sections):
        raise InputError(f"{key} would be ignored: {reason}.")
