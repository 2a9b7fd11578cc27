"""The operators in plain NumPy and SciPy, straight from their definitions, for integer grey levels."""

import numpy as np
from scipy import ndimage

TIE = 1e-9


def crop(image, margin, down=0, across=0):
    height, width = image.shape
    return image[margin + down : height - margin + down, margin + across : width - margin + across]


def samples(image, points, radius, margin):
    """For each point, the bilinear sample around every pixel inside the margin."""
    image, rings = np.asarray(image, float), []
    for angle in 2 * np.pi * np.arange(points) / points:
        y, x = -radius * np.sin(angle), radius * np.cos(angle)
        y, x = (round(value) if abs(value - round(value)) < 1e-9 else value for value in (y, x))
        top, left = int(np.floor(y)), int(np.floor(x))
        if (y, x) == (top, left):
            rings.append(crop(image, margin, top, left))
            continue
        corners = [(row, column) for row in (top, top + 1) for column in (left, left + 1)]
        weights = [(1 - abs(y - row)) * (1 - abs(x - column)) for row, column in corners]
        rings.append(sum(w * crop(image, margin, *corner) for w, corner in zip(weights, corners, strict=True) if w))
    return np.array(rings)


def differences(image, points, radius, margin, centre=None):
    return samples(image, points, radius, margin) - crop(image if centre is None else centre, margin)


def labels(bits, mapping):
    """The bins of patterns given as one boolean plane for each point."""
    points = len(bits)
    if mapping == "riu2":
        transitions = (bits != np.roll(bits, 1, axis=0)).sum(axis=0, dtype=np.uint8)
        return np.where(transitions <= 2, bits.sum(axis=0, dtype=np.uint8), points + 1).astype(int)
    raw = sum(plane.astype(np.int64) << p for p, plane in enumerate(bits))
    if mapping == "raw":
        return raw
    if mapping == "ri":
        return np.searchsorted(np.unique(least_rotation(np.arange(2**points), points)), least_rotation(raw, points))
    runs = [rotated(2**length - 1, turn, points) for length in range(1, points) for turn in range(points)]
    position = {code: label for label, code in enumerate([0, *runs, 2**points - 1])}
    return np.vectorize(lambda code: position.get(code, len(position)))(raw)


def rotated(code, turn, points):
    return (code >> turn | code << (points - turn)) & (2**points - 1)


def least_rotation(codes, points):
    return np.minimum.reduce([rotated(codes, turn, points) for turn in range(points)])


def margin_of(radii):
    return int(np.ceil(max(radii)))


def lbp(image, points=8, radii=(1,), mapping="riu2", centre=None):
    return [labels(differences(image, points, r, margin_of(radii), centre) >= -TIE, mapping) for r in radii]


def mdlbp(image, points=8, radii=(1, 3, 5)):
    return [np.ravel_multi_index(lbp(image, points, radii), [points + 2] * len(radii))]


def ltp(image, points=4, radii=(2,), threshold=5, mapping=None):
    maps = []
    for radius in radii:
        d = differences(image, points, radius, margin_of(radii))
        digits = np.where((abs(d) < threshold - TIE) | (abs(d) < TIE), 1, np.where(d > 0, 2, 0))
        ternary = [np.tensordot(3 ** np.arange(points), digits, 1)]
        maps += ternary if mapping is None else [labels(digits == digit, mapping) for digit in (2, 0)]
    return maps


def completed(first, second, centre):
    return (labels(first, "riu2") * (len(first) + 2) + labels(second, "riu2")) * 2 + (centre >= centre.mean() - TIE)


def clbp(image, points=8, radii=(1, 3)):
    margin, maps = margin_of(radii), []
    for radius in radii:
        d = differences(image, points, radius, margin)
        sizes = abs(d)
        maps.append(completed(d >= -TIE, sizes >= sizes.mean() - TIE, crop(image, margin)))
    return maps


def mrelbp(image, points=8, radii=(2, 4, 6, 8)):
    medians = {size: ndimage.median_filter(image, size, mode="reflect") for size in {3, *(r + 1 for r in radii)}}
    margin, maps = margin_of(radii), []
    inner = centre = crop(medians[3], margin)
    for radius in radii:
        ring = samples(medians[radius + 1], points, radius, margin)
        maps.append(completed(ring >= ring.mean(axis=0) - TIE, ring - inner >= -TIE, centre))
        inner = ring
    return maps


def var(image, points=8, radii=(1, 3), levels=16):
    margin = margin_of(radii)
    edges = crop(image, margin).var() * 2 ** np.linspace(-8.87, 1.63, levels - 1)
    return [np.searchsorted(edges + TIE**2, samples(image, points, radius, margin).var(axis=0)) for radius in radii]


def lbp_top(volume, points=8, radii=((1, 1, 1),), mapping="riu2", mask=None):
    """Code maps for XY, XZ and YZ, and the voxels that count. Each radius is given along z, y and x."""
    margins = np.ceil(np.max(radii, axis=0)).astype(int)
    centres = np.mgrid[
        tuple(slice(margin, length - margin) for margin, length in zip(margins, volume.shape, strict=True))
    ]
    values, maps, counted = volume.astype(float), [], np.ones(centres.shape[1:], bool)
    for down, across in ((1, 2), (0, 2), (0, 1)):
        for radius in radii:
            bits = []
            for angle in 2 * np.pi * np.arange(points) / points:
                offset = np.zeros((3, 1, 1, 1))
                offset[down], offset[across] = -radius[down] * np.sin(angle), radius[across] * np.cos(angle)
                sample = ndimage.map_coordinates(values, centres + offset, order=1, mode="nearest")
                bits.append(sample - values[*centres] >= -TIE)
            maps.append(labels(np.array(bits), mapping))
        if mask is not None:
            sides = [2 * margins[axis] + 1 if axis in (down, across) else 1 for axis in range(3)]
            counted &= ndimage.minimum_filter(mask, sides)[*centres]
    return maps, counted


def thinner_slices(volume, ratio, mask=None):
    """Catmull-Rom splines along z, and the new mask. A neighbour stands in for an outer slice that is not there."""
    inside = np.pad(np.ones(volume.shape, bool) if mask is None else mask, ((1, 2), (0, 0), (0, 0)))
    padded, slices, masks = np.pad(volume.astype(float), ((1, 2), (0, 0), (0, 0))), [], []
    for position in np.arange(int((len(volume) - 1) * ratio) + 1) / ratio:
        at, t = int(position), position % 1
        before, near, far, after = padded[at : at + 4]
        before, after = np.where(inside[at], before, near), np.where(inside[at + 3], after, far)
        cubic = 3 * (near - far) + after - before
        slices.append(near + t / 2 * (far - before + t * (2 * before - 5 * near + 4 * far - after + t * cubic)))
        masks.append(inside[at + 1] & inside[at + 1 + (t > 0)])
    return np.array(slices), np.array(masks)
