"""The model file: tensors and JSON settings in safetensors, so loading can run no code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, atomic_write, require_file

FORMAT_VERSION = 2


@dataclass(frozen=True)
class StoredModel:
    """What a model file holds. `kind` is "crowd" or "gesture"."""

    kind: str
    settings: dict[str, Any]
    tensors: dict[str, Tensor]

    def digest(self) -> str:
        """A SHA-256 that any change to the model changes."""
        digest = hashlib.sha256(json.dumps([self.kind, self.settings], sort_keys=True).encode())
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{tensor.dtype}{tuple(tensor.shape)}".encode())
            digest.update(tensor.numpy().tobytes())
        return digest.hexdigest()


def write_model(
    path: PathLike, kind: str, settings: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> None:
    """Write a model atomically. `settings` must be plain JSON values."""
    copies = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    stored = StoredModel(kind, json.loads(json.dumps(settings)), copies)
    header = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "settings": stored.settings,
        "sha256": stored.digest(),
    }
    with atomic_write(path) as temporary:
        temporary.write_bytes(save(copies, metadata={"kinesica": json.dumps(header)}))


def read_model(path: PathLike) -> StoredModel:
    """Read a model file, refusing one that is damaged, foreign or from a newer kinesica."""
    file = require_file(path)
    damaged = InputError(f"{file} is damaged, or is not a kinesica model.")
    try:
        with safe_open(file, "pt") as source:
            header = json.loads(source.metadata()["kinesica"])
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{file} has model format {header['format_version']}, and this kinesica "
                f"reads up to {FORMAT_VERSION}: upgrade kinesica."
            )
        stored = StoredModel(header["kind"], header["settings"], load_file(file))
        if stored.digest() != header["sha256"]:
            raise damaged
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise damaged from error
    return stored
