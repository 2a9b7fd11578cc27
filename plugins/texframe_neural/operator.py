"""The operator: its parameters, its features' names, and its dense maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from texframe import Between, InputError, Operator, Sample, VectorMap
from texframe_neural.checkpoints import Checkpoint, find_checkpoint
from texframe_neural.extra import ADVICE, require_extra
from texframe_neural.levels import Levels, guess_levels
from texframe_neural.scenes import SceneCells
from texframe_neural.views import Viewer

Layer = Annotated[int, Between(1)]


@dataclass
class Neural(Operator):
    """The outputs of a frozen, pretrained vision transformer or convolutional network.

    Parameters
    ----------
    model : str
        A name on the Hugging Face hub, or a folder with `config.json` and `model.safetensors`.
    revision : str or None
        A commit, tag or branch on the hub; by default a fixed commit of `dinov2-small` and `dinov2-base`, and `main` of
        other models.
    layers : int, sequence of int or None
        A transformer's blocks or a convolutional network's stages; by default those at a half, three quarters
        and all of its depth.
    class_token : bool
        Add a transformer's summary of the whole image, from the deepest of those layers, to every cell.
    size : int
        Images are resized to about this many pixels squared, in their own proportions.
    crops : int
        The most crops at full resolution along each side of an image that resizing shrinks by more than 1.5.
    turns : {1, 2, 4}
        Average over so many quarter turns, at that many times the cost. It suits images with no upright.
    levels : sequence of float or None
        The values of black and white, such as 0,4095; by default guessed for each image.
    device : {"auto", "cpu", "cuda", "mps"}
        By default a GPU if there is one.
    precision : {"auto", "float32", "bfloat16"}
        By default bfloat16 on a CPU that has instructions for it, and otherwise float32.
    """

    model: str = "facebook/dinov2-small"
    revision: str | None = None
    layers: Layer | Sequence[Layer] | None = None
    class_token: bool = True
    size: Annotated[int, Between(32, 1024)] = 196
    crops: Annotated[int, Between(0, 16)] = 3
    turns: Literal[1, 2, 4] = 1
    levels: Sequence[float] | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    takes = "rgb"
    is_slow = True
    batch_pixels = 2**21
    batch_samples = 8  # each is resized, so its map takes megabytes however small it is

    def validate(self) -> None:
        super().validate()
        if self.levels is not None and not (len(self.levels) == 2 and self.levels[0] < self.levels[1]):
            raise InputError(f"levels must be a lower and a higher value, such as 0,4095, not {self.levels!r}")

    @property
    def weights_hash(self) -> str:
        return self._checkpoint().digest

    @property
    def feature_names(self) -> list[str]:
        widths, layers = self._checkpoint().architecture.widths, self._layers()
        blocks = [(f"layer{layer}", widths[layer - 1]) for layer in layers]
        blocks += [("class", widths[-1])] if self._has_class_token() else []
        return [f"{block}_{channel}" for block, width in blocks for channel in range(width)]

    def load(self) -> Any:
        require_extra()
        try:
            from texframe_neural.network import Network
        except ImportError as error:
            raise InputError(f"the operator neural cannot import what it needs ({error}); {ADVICE}") from error
        checkpoint, layers = self._checkpoint(), self._layers()
        return Network(checkpoint, layers, self._has_class_token(), self.size, self.device, self.precision)

    def dense_map(self, samples: Sequence[Sample]) -> VectorMap:
        viewer = self._viewer(samples[0].shape)
        return VectorMap(samples, viewer.describe(samples, [self._levels_of(sample) for sample in samples]))

    def scene_map(self, scene: Sample, image_size: tuple[int, int]) -> VectorMap:
        viewer = self._viewer(image_size).no_larger_than(scene.shape)
        return VectorMap([scene], SceneCells(scene, self._levels_of(scene), viewer, len(self.feature_names)))

    def _checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.model, self.revision)

    def _layers(self) -> tuple[int, ...]:
        architecture = self._checkpoint().architecture
        if self.layers is None:
            return architecture.default_layers
        layers = sorted(set(self.layers)) if isinstance(self.layers, Sequence) else [self.layers]
        if layers[-1] > architecture.depth:
            raise InputError(f"{self.model} has the layers 1 to {architecture.depth}, and no layer {layers[-1]}")
        return tuple(map(int, layers))

    def _has_class_token(self) -> bool:
        return self.class_token and self._checkpoint().architecture.is_transformer

    def _levels_of(self, sample: Sample) -> Levels:
        return guess_levels(sample) if self.levels is None else Levels(*map(float, self.levels))

    def _viewer(self, image_size: tuple[int, int]) -> Viewer:
        network = self.loaded()
        if network.digest != self.weights_hash:
            raise InputError(f"the files of {self.model} have changed since they were loaded; restart Python")
        return Viewer.of(network, image_size, self.size, self.crops, self.turns)
