"""The one error that means "mend the input", as opposed to a fault of ours."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, setting or argument was refused. The message is one line: cause, then remedy."""


class ArgumentError(InputError):
    """The argument `name` was refused. The command line reports it under its full config key."""

    def __init__(self, name: str, complaint: str) -> None:
        super().__init__(name, complaint)
        self.name, self.complaint = name, complaint

    def __str__(self) -> str:
        return f"{self.name} {self.complaint}"


def unknown(what: str, name: str, choices: Iterable[str]) -> InputError:
    """The refusal of a mistyped `name`, with the likeliest meaning and all valid `choices`."""
    valid = list(choices)
    hint = "".join(f" Did you mean '{match}'?" for match in get_close_matches(name, valid, n=1))
    return InputError(f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(valid)}.")
