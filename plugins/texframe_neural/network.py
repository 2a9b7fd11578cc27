"""Runs a pretrained network, and puts the outputs of its layers side by side on one grid."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoModel
from transformers.utils import logging

from texframe import InputError, parallel_map
from texframe_neural.checkpoints import Checkpoint
from texframe_neural.devices import choose_device, choose_dtype, one_thread

PASS_PIXELS = {"cpu": 2**17, "cuda": 2**20, "mps": 2**20}  # on a CPU, larger passes fall out of the cache

_loading = Lock()  # transformers changes settings of the process while it builds a model


class Network:
    """A frozen network that any number of threads may use."""

    def __init__(
        self, checkpoint: Checkpoint, layers: Sequence[int], class_token: bool, device: str, precision: str
    ) -> None:
        self.architecture, self.digest = checkpoint.architecture, checkpoint.digest
        self.layers, self.class_token = layers, class_token
        self.device = choose_device(device)
        self.dtype = choose_dtype(precision, self.device)
        self.mean, self.deviation = (
            np.array(each, np.float32)[:, None, None] for each in (checkpoint.mean, checkpoint.deviation)
        )
        self.model = _load_model(checkpoint, max(layers), self.dtype).to(self.device)

    def cell_vectors(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """Of shape (pictures, rows, columns, features), for pictures of one shape."""
        step = max(1, PASS_PIXELS[self.device.type] // pictures[0][0].size)
        passes = [pictures[first : first + step] for first in range(0, len(pictures), step)]
        return np.concatenate(list(parallel_map(self._run, passes)))

    def _run(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        standardised = (np.stack(pictures) - self.mean) / self.deviation
        rows, columns = (side // self.architecture.cell for side in standardised.shape[2:])
        with one_thread(), torch.inference_mode():
            pixels = torch.from_numpy(standardised).to(self.device, self.dtype, memory_format=torch.channels_last)
            outputs = self._tokens if self.architecture.is_transformer else self._stages
            return torch.cat(outputs(pixels, rows, columns), dim=3).cpu().numpy()

    def _tokens(self, pixels: torch.Tensor, rows: int, columns: int) -> list[torch.Tensor]:
        """The class token comes first, then any registers, and then the patches."""
        options = {"interpolate_pos_encoding": True} if self.architecture.kind == "vit" else {}
        output = self.model(pixels, output_hidden_states=True, **options)
        # Only the last layer has a trained norm. Without one, a few tokens of great length would rule the mean.
        states = [
            output.last_hidden_state.float()
            if layer == self.architecture.depth
            else functional.layer_norm(output.hidden_states[layer].float(), self.architecture.widths[:1])
            for layer in self.layers
        ]
        maps = [state[:, -rows * columns :].unflatten(1, (rows, columns)) for state in states]
        return [*maps, states[-1][:, None, :1].expand(-1, rows, columns, -1)] if self.class_token else maps

    def _stages(self, pixels: torch.Tensor, rows: int, columns: int) -> list[torch.Tensor]:
        states = self.model(pixels, output_hidden_states=True).hidden_states
        return [_on_grid(states[layer].float(), rows, columns).permute(0, 2, 3, 1) for layer in self.layers]


def _on_grid(stage: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    if stage.shape[2] < rows:
        return functional.interpolate(stage, (rows, columns), mode="nearest")
    return functional.adaptive_avg_pool2d(stage, (rows, columns))


def _load_model(checkpoint: Checkpoint, depth: int, dtype: torch.dtype) -> Any:
    """A transformer is built only as deep as it is read."""
    options = {"num_hidden_layers": depth} if checkpoint.architecture.is_transformer else {}
    try:
        with _loading, _quiet():
            model, report = AutoModel.from_pretrained(
                checkpoint.folder,
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
                dtype=dtype,
                **options,
            )
    except Exception as error:  # safetensors, PyTorch and transformers each raise their own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the network in {checkpoint.folder} ({type(error).__name__}: {cause})") from error
    # transformers would fill the gaps with random numbers. The pooler's output is not used.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"the weights in {checkpoint.folder} do not fit its configuration: {missing[0]} is missing")
    return model.eval()


@contextmanager
def _quiet() -> Iterator[None]:
    """Otherwise transformers lists every weight that is left out, such as a classifier's."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
