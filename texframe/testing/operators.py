"""The check of an operator of any kind."""

from typing import Any

import numpy as np
from scipy.ndimage import minimum_filter

from texframe.core.contracts import Operator
from texframe.core.registry import Registry
from texframe.data.samples import Sample
from texframe.data.voxels import Volume
from texframe.features.descriptors import Descriptor
from texframe.features.extraction import extract, feature_names
from texframe.features.layout import Layout, takes_volumes
from texframe.features.learning import fit_operator, unfitted_copy
from texframe.features.patterns import PatternOperator
from texframe.features.voxel_patterns import VolumeOperator
from texframe.testing.common import check_behaviour, component_under_test, require

GAPS = (24, 120)  # between the two pieces of a mask, beyond the reach of most filters


def check_operator(operator: Any, *, registry: Registry | None = None) -> None:
    """Check a pattern operator, a descriptor or any other operator.

    The checks are of shapes, code ranges, names, masks, batches, tiling, opponent colour, what it learns, determinism,
    thread safety, pickling and the spec's round trip.

    Parameters
    ----------
    operator : str or Operator
    registry : Registry, optional
        Where it is registered; by default among the installed plugins.
    """
    with component_under_test("operator", operator, registry) as (component, registry):
        names = feature_names(component, registry=registry)
        require(len(set(names)) == len(names), "two features have the same name")
        if takes_volumes(component):
            _check_on_volumes(component, registry)
            return
        pad = max(
            2 * each.reach if isinstance(each, PatternOperator) else each.least_side for each in component.members
        )
        rng = np.random.default_rng(0)
        noise = [rng.integers(0, 256, (pad + height, pad + width), np.uint8) for height, width in ((37, 53), (64, 31))]
        images = [*noise, np.zeros_like(noise[0]), np.full_like(noise[0], 255), noise[1].T[::-1]]

        def fitted(each: Operator) -> Operator:
            return fit_operator(Layout(each), images, None, np.arange(len(images)) % 2, seed=0)

        def describe(each: Operator, case: int) -> np.ndarray:
            return _features(fitted(each) if any(member.has_fit for member in each.members) else each, images[case])

        check_behaviour("operator", component, registry, describe, len(images))
        for member in fitted(component).members:
            # Shading tells a statistic of the whole image from that of a part.
            _check_member(member, noise[0] // 2 + np.linspace(0, 127, len(noise[0])).astype(np.uint8)[:, None])


def _check_on_volumes(operator: Operator, registry: Registry) -> None:
    margins = [each.margins(None) if each.takes == "volume" else [each.least_side] for each in operator.members]
    depth, rng = 2 * max(map(max, margins)), np.random.default_rng(0)
    noise = rng.integers(0, 256, (depth + 9, 2 * depth + 13, 2 * depth + 17), np.uint8)
    volumes = [Volume(noise), Volume(np.zeros_like(noise)), Volume(noise.T, (2, 1, 1))]
    check_behaviour("operator", operator, registry, lambda each, case: _features(each, volumes[case]), len(volumes))
    mask = np.ones(noise.shape, bool)
    mask[2 :: depth + 3, 2 :: depth + 3, 2 :: depth + 3] = False
    for member in (each for each in operator.members if isinstance(each, VolumeOperator)):
        z, y, x = member.margins(None)
        whole, later = member.codes(noise, None), member.codes(noise[3:], None)
        require(
            all(np.array_equal(codes[3:], own) for codes, own in zip(whole, later, strict=True)),
            "a slab's codes differ from the whole volume's; they may depend only on the voxels within its reaches",
        )
        counted = _counted_voxels(member, mask)[z : -z or None, y : -y or None, x : -x or None]
        changed = [member.codes(np.where(mask, noise, np.uint8(value)), None) for value in (0, 255)]
        require(
            all(np.array_equal(dark[counted], light[counted]) for dark, light in zip(*changed, strict=True)),
            "voxels outside a mask change its codes; state all that it looks at in reaches",
        )


def _counted_voxels(member: VolumeOperator, mask: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce([minimum_filter(mask, 2 * np.array(reach) + 1) for reach in member.reaches(None)])


def _features(
    operator: Operator, image: np.ndarray | Volume, mask: np.ndarray | None = None, colour: str = "grey"
) -> np.ndarray:
    return extract([image], operator, norm="none", colour=colour, masks=[mask], n_jobs=1)[0]


def _check_member(member: Operator, image: np.ndarray) -> None:
    pair = [image, image // 3]
    together, alone = extract(pair, member, norm="none", n_jobs=1), [_features(member, each) for each in pair]
    require(_agree(member, together, np.array(alone)), "an image's features depend on the other images")
    if member.has_fit:
        _check_learned_arrays(member, image)
    if member.takes_centre:
        _check_opponent_colour(member, image)
    mask = np.ones(image.shape, bool)
    mask[-9:, -20:] = False
    first, second = (_features(member, each, mask) for each in (image, np.where(mask, image, ~image)))
    require(np.array_equal(first, second), "pixels outside a mask change its features; read Sample.pixels()")
    if isinstance(member, Descriptor):
        _check_descriptor_heeds_mask(member, image)
    if isinstance(member, PatternOperator):
        if member.tileable:
            _check_tiling(member, image)
        _check_codes_under_mask(member, image, mask)


def _agree(member: Operator, first: np.ndarray, second: np.ndarray) -> bool:
    """Counts are exact, but a batch may change how other features are rounded."""
    if member.histogram_bins:
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=0, atol=0.01 * np.abs(second).max())


def _check_learned_arrays(member: Operator, image: np.ndarray) -> None:
    restored = type(member)(**unfitted_copy(member).get_params())
    vars(restored).update(member.learned_arrays)
    failure = "it learns more than its attributes that end in an underscore, which are all that a model file keeps"
    try:
        require(np.array_equal(_features(restored, image), _features(member, image)), failure)
    except ValueError as error:
        raise AssertionError(f"{failure} ({error})") from error


def _check_opponent_colour(member: Operator, image: np.ndarray) -> None:
    """With two bands, the features are those of the first, of the second, and of the second around the first."""
    alone, _, pair = np.split(_features(member, np.dstack([image, image]), colour="opponent"), 3)
    require(_agree(member, pair, alone), "with the image itself as the centre, its features differ")
    _, alone, pair = np.split(_features(member, np.dstack([image[::-1, ::-1], image]), colour="opponent"), 3)
    require(not np.array_equal(pair, alone), "it has takes_centre, but ignores the centre")


def _check_descriptor_heeds_mask(member: Descriptor, image: np.ndarray) -> None:
    """The same two pieces, further apart, have more zeros between them and nothing else new."""
    found = []
    for gap in GAPS:
        outside = np.zeros((len(image), gap), np.uint8)
        pieces = np.hstack([image, outside, image]), np.hstack([np.ones_like(image), outside, np.ones_like(image)])
        found.append(_features(member, *pieces))
    require(
        np.allclose(found[0], found[1], rtol=0.1, atol=1e-3 * np.abs(found).max()),
        "it takes the zeros outside a mask for texture; describe only the pixels that the mask is true at",
    )


def _check_codes_under_mask(member: PatternOperator, image: np.ndarray, mask: np.ndarray) -> None:
    masked, plain = member.dense_map([Sample([image], mask)]), member.dense_map([Sample([image])])
    means, counted = masked.means(), masked.counted(masked.whole)
    pairs = zip(masked.codes(masked.whole, means), plain.codes(plain.whole, means), strict=True)
    require(
        all(np.array_equal(ours[counted], theirs[counted]) for ours, theirs in pairs),
        "the zeros outside a mask change its codes; state how far it looks in reach, and take statistics through sums",
    )


def _check_tiling(member: PatternOperator, image: np.ndarray) -> None:
    dense = member.dense_map([Sample([image])])
    whole, means = dense.whole, dense.means()
    halves = [whole._replace(bottom=whole.bottom // 2), whole._replace(top=whole.bottom // 2)]
    if means is not None:
        require(np.allclose(*np.array([dense.means(halves), means], float)), "its sums do not add up over tiles")
    for tile in [*halves, whole._replace(left=whole.right // 2)]:
        pairs = zip(dense.codes(tile, means), dense.codes(whole, means), strict=True)
        require(
            all(np.array_equal(part, full[tile.area]) for part, full in pairs),
            "it is not tileable: a tile's codes differ",
        )
