"""Says what to install, without paying for the imports."""

from importlib.util import find_spec

from texframe import InputError

ADVICE = 'install texframe with its neural extra: pip install ".[neural]" in its source folder'


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "huggingface_hub"))):
        raise InputError(f"the operator neural needs PyTorch and transformers; {ADVICE}")
