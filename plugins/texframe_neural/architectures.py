"""The shape of a network's outputs, read from its configuration without building it."""

import json
from pathlib import Path
from typing import NamedTuple

from texframe import InputError

TRANSFORMERS = ("dinov2", "dinov2_with_registers", "vit")
CONVOLUTIONAL = ("convnext", "convnextv2", "regnet", "resnet")
CONVOLUTIONAL_CELL, CONVOLUTIONAL_STRIDE = 16, 32


class Architecture(NamedTuple):
    """Layers are a transformer's blocks or a convolutional network's stages, and are numbered from 1."""

    kind: str
    widths: tuple[int, ...]  # the channels of each layer
    cell: int  # the side of a cell of the dense map, in the network's pixels
    stride: int  # the sides of its input are multiples of this

    @property
    def is_transformer(self) -> bool:
        return self.kind in TRANSFORMERS

    @property
    def depth(self) -> int:
        return len(self.widths)

    @property
    def default_layers(self) -> tuple[int, ...]:
        """Middle layers hold the grain, and late ones the material. The first add little but lighting and pose."""
        return tuple(sorted({-(-self.depth * quarter // 4) for quarter in (2, 3, 4)}))


def read_architecture(config_file: Path, name: str) -> Architecture:
    try:
        config = json.loads(config_file.read_bytes())
        kind, channels = config["model_type"], config.get("num_channels", 3)
        if kind in TRANSFORMERS and channels == 3:
            patch = int(config["patch_size"])
            return Architecture(kind, (int(config["hidden_size"]),) * config["num_hidden_layers"], patch, patch)
        if kind in CONVOLUTIONAL and channels == 3:
            widths = tuple(map(int, config["hidden_sizes"]))
            return Architecture(kind, widths, CONVOLUTIONAL_CELL, CONVOLUTIONAL_STRIDE)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{name} has no usable {config_file.name} ({type(error).__name__}: {error})") from error
    if channels != 3:
        raise InputError(f"{name} takes {channels} channels, and not red, green and blue")
    raise InputError(f"{name} is of the type {kind}; neural takes {', '.join(TRANSFORMERS + CONVOLUTIONAL)}")
