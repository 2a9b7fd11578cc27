"""The components that come with texframe, registered as any plugin's are."""

from texframe import hookimpl
from texframe.hookspecs import Entries
from texframe_builtin.readers import FORMATS


def _entries(package: str, *rows: tuple[str, str, str]) -> Entries:
    return {name: (f"{__name__}.{package}.{target}", summary) for name, target, summary in rows}


@hookimpl
def texframe_operators() -> Entries:
    return _entries(
        "operators",
        ("lbp", "lbp:LBP", "Local binary patterns, one histogram a radius"),
        ("mrlbp", "lbp:MRLBP", "Raw binary patterns at radii 1 and 2"),
        ("mdlbp", "lbp:MDLBP", "One joint histogram of the patterns at all radii"),
        ("ltp", "ltp:LTP", "Local ternary patterns"),
        ("clbp", "clbp:CLBP", "Completed LBP: sign, magnitude and centre"),
        ("mrelbp", "mrelbp:MRELBP", "Patterns of local medians, robust to noise"),
        ("var", "var:VAR", "Local variance"),
        ("lbp-top", "lbp_top:LBPTOP", "Local binary patterns on three orthogonal planes, for volumes and video"),
    )


@hookimpl
def texframe_splitters() -> Entries:
    return _entries(
        "splitters",
        ("local", "grids:Local", "A grid of rectangles"),
        ("periodic", "grids:Periodic", "Interleaved parts that each span the image"),
    )


@hookimpl
def texframe_selectors() -> Entries:
    return _entries(
        "selectors",
        ("ga", "genetic:GeneticSelector", "Genetic search for relevant, non-redundant features"),
        ("mrmr", "greedy:MRMRSelector", "Greedy search for the same"),
    )


@hookimpl
def texframe_classifiers() -> Entries:
    return _entries(
        "classifiers",
        ("svm", "svm:SVM", "One-against-one SVM (LIBSVM)"),
        ("linear-svm", "linear_svm:LinearSVM", "One-against-rest linear SVM (LIBLINEAR)"),
        ("lda", "lda:LDA", "Linear discriminant analysis with shrinkage"),
        ("knn", "knn:KNN", "Nearest neighbours by the chi-square distance"),
    )


@hookimpl
def texframe_readers() -> Entries:
    return _entries(
        "readers", *((suffix, target, summary) for suffixes, target, summary in FORMATS for suffix in suffixes.split())
    )


@hookimpl
def texframe_recipes() -> Entries:
    return {
        "patterns": (f"{__name__}.recipes:PATTERNS", "The most accurate recipe of local patterns; the default"),
        "plain": (f"{__name__}.recipes:PLAIN", "One operator and an SVM; the default once an operator is given"),
        "classic": (f"{__name__}.recipes:CLASSIC", "LBP and the nearest neighbour, the baseline of most papers"),
    }
