"""Runs a pretrained network, and puts the outputs of its layers side by side on one grid."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional
from transformers import MODEL_MAPPING, AutoConfig
from transformers.utils import logging

from texframe import InputError, parallel_map
from texframe_neural.checkpoints import Checkpoint
from texframe_neural.devices import choose_device, choose_dtype, one_thread
from texframe_neural.hub import CONFIG, WEIGHTS
from texframe_neural.pictures import Picture

PASS_PIXELS = {"cpu": 2**18, "cuda": 2**20, "mps": 2**20}
MAX_EAGER_CELLS = 24  # along each side: up to here, plain attention beats PyTorch's fused one in bfloat16 on a CPU

_shown_patches: ContextVar[np.ndarray] = ContextVar("shown_patches")  # each thread has its own
_loading = Lock()  # transformers changes settings of the process while it builds a model


class Network:
    """A frozen network that any number of threads may use."""

    def __init__(
        self, checkpoint: Checkpoint, layers: Sequence[int], class_token: bool, size: int, device: str, precision: str
    ) -> None:
        self.architecture, self.digest = checkpoint.architecture, checkpoint.digest
        self.layers, self.class_token = layers, class_token
        self.device = choose_device(device)
        self.dtype = choose_dtype(precision, self.device)
        self.mean, self.deviation = (
            np.array(each, np.float32)[:, None, None] for each in (checkpoint.mean, checkpoint.deviation)
        )
        is_small = size <= MAX_EAGER_CELLS * self.architecture.cell
        is_eager = is_small and self.device.type == "cpu" and self.dtype == torch.bfloat16
        attention = "sdpa" if self.architecture.is_transformer and not is_eager else "eager"
        self.model = _load_model(checkpoint, max(layers), self.dtype, attention).to(self.device)
        if self.architecture.is_transformer:
            self.model.embeddings.register_forward_hook(_drop_hidden_patches)

    def cell_vectors(self, pictures: Sequence[Picture]) -> np.ndarray:
        """Of shape (pictures, rows, columns, features), for pictures of one shape."""
        has_masks = any(picture.known is not None for picture in pictures)
        step = 1 if has_masks else max(1, PASS_PIXELS[self.device.type] // pictures[0].planes[0].size)
        passes = [pictures[first : first + step] for first in range(0, len(pictures), step)]
        return np.concatenate(list(parallel_map(self._run, passes)))

    def _run(self, pictures: Sequence[Picture]) -> np.ndarray:
        standardised = (np.stack([picture.planes for picture in pictures]) - self.mean) / self.deviation
        rows, columns = (side // self.architecture.cell for side in standardised.shape[2:])
        with one_thread(), torch.inference_mode():
            pixels = torch.from_numpy(standardised).to(self.device, self.dtype, memory_format=torch.channels_last)
            if not self.architecture.is_transformer:
                return torch.cat(self._stages(pixels, rows, columns), dim=3).cpu().numpy()
            shown, stand_ins = pictures[0].known_cells(rows, columns)
            return torch.cat(self._tokens(pixels, shown), dim=2).cpu().numpy()[:, stand_ins]

    def _tokens(self, pixels: torch.Tensor, shown: np.ndarray) -> list[torch.Tensor]:
        """The outputs for the patches that are shown. The others are dropped, so that nothing attends to them."""
        options = {"interpolate_pos_encoding": True} if self.architecture.kind == "vit" else {}
        _shown_patches.set(shown)
        output = self.model(pixels, output_hidden_states=True, **options)
        # Only the last layer has a trained norm. Without one, a few tokens of great length would rule the mean.
        states = [
            output.last_hidden_state.float()
            if layer == self.architecture.depth
            else functional.layer_norm(output.hidden_states[layer].float(), self.architecture.widths[:1])
            for layer in self.layers
        ]
        patches = [state[:, -np.count_nonzero(shown) :] for state in states]
        return [*patches, states[-1][:, :1].expand_as(patches[-1])] if self.class_token else patches

    def _stages(self, pixels: torch.Tensor, rows: int, columns: int) -> list[torch.Tensor]:
        states = self.model(pixels, output_hidden_states=True).hidden_states
        return [_on_grid(states[layer].float(), rows, columns).permute(0, 2, 3, 1) for layer in self.layers]


def _drop_hidden_patches(module: Any, inputs: Any, tokens: torch.Tensor) -> torch.Tensor:
    """The class token comes first, then any registers, and then the patches, which already carry their positions."""
    shown = _shown_patches.get()
    return tokens[:, np.flatnonzero(np.pad(shown, (tokens.shape[1] - len(shown), 0), constant_values=True))]


def _on_grid(stage: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    if stage.shape[2] < rows:
        return functional.interpolate(stage, (rows, columns), mode="nearest")
    return functional.adaptive_avg_pool2d(stage, (rows, columns))


def _load_model(checkpoint: Checkpoint, depth: int, dtype: torch.dtype, attention: str) -> Any:
    """transformers gets the contents of the hashed files, and no folder, whose other files could change the network."""
    try:
        with _loading, _quiet():
            config = AutoConfig.for_model(**json.loads((checkpoint.folder / CONFIG).read_bytes()))
            if checkpoint.architecture.is_transformer:
                config.num_hidden_layers = depth  # it is built only as deep as it is read
            model, report = MODEL_MAPPING[type(config)].from_pretrained(
                None,
                config=config,
                state_dict=load_file(checkpoint.folder / WEIGHTS),
                dtype=dtype,
                attn_implementation=attention,
                output_loading_info=True,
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
