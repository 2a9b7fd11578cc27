"""The components of the plugin guide. Strings delay each import until the component is used."""

from texframe import hookimpl
from texframe.hookspecs import Entries


@hookimpl
def texframe_operators() -> Entries:
    return {
        "cslbp": ("texframe_example.cslbp:CentreSymmetricLBP", "Centre-symmetric LBP"),
        "haralick": ("texframe_example.haralick:Haralick", "Statistics of grey-level co-occurrence"),
        "textons": ("texframe_example.textons:Textons", "A learned dictionary of patches"),
    }


@hookimpl
def texframe_splitters() -> Entries:
    return {"rings": ("texframe_example.rings:Rings", "Concentric rings")}


@hookimpl
def texframe_selectors() -> Entries:
    return {"percentile": ("sklearn.feature_selection:SelectPercentile", "The features with the best F scores")}


@hookimpl
def texframe_classifiers() -> Entries:
    return {"trees": ("sklearn.ensemble:ExtraTreesClassifier", "Extremely randomised trees")}
