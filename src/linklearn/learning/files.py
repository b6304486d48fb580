"""Model folders: `model.json` holds the structure, and `weights.safetensors` the arrays."""

import dataclasses
import json
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from linklearn.core.errors import InputError
from linklearn.core.model import STORED, AbstractModel

FORMAT_VERSION = 1


class NotStorable(Exception):
    """A model holds the user's own code. The message says so, for the report."""


def save_model(model: AbstractModel, folder: Path, task: str) -> None:
    """Writes `model` into the new `folder`."""
    arrays: dict[str, np.ndarray] = {}
    manifest = {
        "format_version": FORMAT_VERSION,
        "task": task,
        "parameters": model.num_parameters,
        "flops": model.flops,
        "model": _encode(model, "model", arrays),
    }
    folder.mkdir(parents=True)
    (folder / "model.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    (folder / "weights.safetensors").write_bytes(safetensors.numpy.save(arrays))


def _encode(part: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if hasattr(part, "for_storage"):  # a user's code gives a stand-in, or raises `NotStorable`
        part = part.for_storage()
    if isinstance(part, bytes):
        arrays[name] = np.frombuffer(part, np.uint8)
        return {"bytes": name}
    if dataclasses.is_dataclass(part):
        kinds = {cls: kind for kind, cls in STORED.items()}
        fields = {
            field.name: _encode(getattr(part, field.name), f"{name}.{field.name}", arrays)
            for field in dataclasses.fields(part)
        }
        return {"kind": kinds[type(part)], "fields": fields}
    if isinstance(part, tuple | list):
        return [_encode(item, f"{name}.{index}", arrays) for index, item in enumerate(part)]
    if isinstance(part, np.generic):
        return part.item()
    if not hasattr(part, "dtype"):
        return part
    array = np.asarray(part, order="C")
    if np.iscomplexobj(array):
        arrays[name] = np.stack([array.real, array.imag], axis=-1)
        return {"complex_array": name}
    arrays[name] = array
    return {"array": name}


@dataclasses.dataclass(frozen=True)
class ModelFile:
    """A model folder that has been read, but not yet turned into a model."""

    folder: Path
    task: str
    structure: Any
    arrays: dict[str, np.ndarray]

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder}: not a model folder; give one such as RESULT/models/NAME")
        try:
            manifest = json.loads((folder / "model.json").read_bytes())
            if (version := manifest["format_version"]) <= FORMAT_VERSION:
                arrays = safetensors.numpy.load_file(folder / "weights.safetensors")
                return cls(folder, manifest["task"], manifest["model"], arrays)
        except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise InputError(f"{folder}: the model is damaged: {error}") from None
        raise InputError(
            f"{folder}: the model has format version {version}, and this linklearn reads up to "
            f"{FORMAT_VERSION}; upgrade linklearn"
        )

    def build(self) -> AbstractModel:
        try:
            return self._decode(self.structure)
        except (LookupError, TypeError) as error:
            raise InputError(f"{self.folder}: the model is damaged: {error!r}") from None

    def _decode(self, part: Any) -> Any:
        match part:
            case {"kind": kind, "fields": {**fields}}:
                return STORED[kind](
                    **{str(key): self._decode(item) for key, item in fields.items()}
                )
            case {"array": name}:
                return self.arrays[name]
            case {"bytes": name}:
                return self.arrays[name].tobytes()
            case {"complex_array": name}:
                return self.arrays[name][..., 0] + 1j * self.arrays[name][..., 1]
            case list():
                return tuple(map(self._decode, part))
        return part
