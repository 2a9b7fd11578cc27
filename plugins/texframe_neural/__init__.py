"""Pretrained networks as operators. PyTorch is imported only when a network first runs."""

from texframe import hookimpl
from texframe.hookspecs import Entries


@hookimpl
def texframe_operators() -> Entries:
    return {"neural": (f"{__name__}.operator:Neural", "The layers of a pretrained network; needs the neural extra")}


@hookimpl
def texframe_recipes() -> Entries:
    return {
        "defects": (f"{__name__}.recipes:DEFECTS", "The network that finds defects; needs the neural extra"),
        "hybrid": (f"{__name__}.recipes:hybrid", "The patterns and the network, fused; needs the neural extra"),
        "neural": (f"{__name__}.recipes:NEURAL", "A pretrained network and LDA; needs the neural extra"),
    }
