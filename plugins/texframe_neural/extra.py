"""Says what to install, without paying for the imports."""

from importlib.util import find_spec

from texframe import InputError


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "huggingface_hub"))):
        raise InputError(
            "the operator neural needs PyTorch and transformers: install texframe with its neural extra, "
            'by pip install ".[neural]" in its source folder'
        )
