"""Feature vectors for other people's pipelines."""

import numpy as np

from texframe.core.contracts import Operator, Splitter
from texframe.core.discovery import get_registry
from texframe.core.errors import BadImages
from texframe.core.recipe_names import PLAIN, named_recipe
from texframe.core.registry import Registry
from texframe.core.specs import component_name
from texframe.data.sources import Images, Masks, as_sources
from texframe.features.layout import Layout, check_colour, count_bands
from texframe.features.learning import check_fitted
from texframe.features.norms import check_norm, normalise
from texframe.features.stream import describe_stream
from texframe.limits import check_table
from texframe.runtime.threads import using_threads


def extract(
    images: Images,
    operator: str | Operator | None = None,
    *,
    splitter: str | Splitter | None = None,
    norm: str = "hellinger",
    colour: str = "grey",
    masks: Masks = None,
    n_jobs: int | None = None,
    registry: Registry | None = None,
) -> np.ndarray:
    """Describe images, as a stream and on all cores.

    Parameters
    ----------
    images : list of arrays or paths, or a stack
        Of any mix of sizes and types.
    operator : str or Operator, optional
        By default that of the recipe "plain".
    splitter : str or Splitter, optional
    norm : {"hellinger", "l2", "l1", "none"}
        "none" gives counts.
    colour : {"grey", "channels", "opponent"}
    masks : list of arrays, paths or None, optional
        One for each image, not zero inside. A part that its mask leaves empty is all zeros.
    n_jobs : int, optional
        Threads; all cores by default.
    registry : Registry, optional
        Where specs are looked up; by default among the installed plugins.

    Returns
    -------
    ndarray of float64
        Of shape (images, features), or (images, parts, features) with a splitter.
    """
    sources = as_sources(images)
    layout = layout_for(sources, operator, splitter, colour, registry)
    with using_threads(n_jobs):
        features, errors = extract_layout(sources, masks, layout, norm)
    if errors:
        raise BadImages(errors.values(), len(sources))
    return features


def feature_names(
    operator: str | Operator | None = None, *, colour: str = "grey", bands: int = 3, registry: Registry | None = None
) -> list[str]:
    """Name the last axis of `extract`'s result, with names such as ``lbp_r1=00000111``.

    Parameters
    ----------
    operator : str or Operator, optional
        By default that of the recipe "plain".
    colour : {"grey", "channels", "opponent"}
    bands : int
        Of the images, unless ``colour`` is "grey".
    registry : Registry, optional

    Returns
    -------
    list of str
    """
    layout = Layout(_create(operator, registry), None, colour, 1 if colour == "grey" else bands)
    return names_for(layout, registry)


def layout_for(
    images: Images,
    operator: str | Operator | None,
    splitter: str | Splitter | None,
    colour: str,
    registry: Registry | None,
) -> Layout:
    registry = registry or get_registry()
    check_colour(colour)
    components = _create(operator, registry), registry.create("splitter", splitter)
    return Layout(*components, colour, count_bands(images, colour, components[0]))


def names_for(layout: Layout, registry: Registry | None = None, *, by_part: bool = False) -> list[str]:
    labels = [(registry or get_registry()).label("operator", member) for member in layout.operator.members]
    return layout.feature_names([component_name(label) for label in labels], by_part=by_part)


def extract_layout(images: Images, masks: Masks, layout: Layout, norm: str) -> tuple[np.ndarray, dict[int, str]]:
    """The normalised features of the usable images, and what is wrong with the others."""
    check_norm(norm)
    check_fitted(layout.operator)
    check_table(len(images), layout.n_parts, layout.n_features)
    features = np.empty((len(images), layout.n_parts, layout.n_features))
    errors: dict[int, str] = {}
    filled = 0
    for rows, batch in describe_stream(images, masks, [layout]):
        values = batch[layout].values
        if batch.errors:
            values = np.delete(values, [image - rows.start for image in batch.errors], axis=0)
        normalise(values, layout, norm, features[filled : filled + len(values)])
        filled += len(values)
        errors |= batch.errors
    return features[:filled] if layout.splitter else features[:filled, 0], errors


def _create(operator: str | Operator | None, registry: Registry | None) -> Operator:
    spec = named_recipe(PLAIN, registry).operator if operator is None else operator
    return (registry or get_registry()).create("operator", spec)
