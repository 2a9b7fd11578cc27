"""Stores and finds the pooled features of slow operators, by everything that they depend on."""

from collections.abc import Sequence

import numpy as np

from texframe import __version__
from texframe.core.contracts import Operator, Splitter
from texframe.core.errors import blame
from texframe.core.fingerprints import fingerprint, source_digest
from texframe.data.samples import Sample
from texframe.features.pooling import Pooling, pool
from texframe.runtime.cache import DiskCache


def describe_samples(operator: Operator, samples: Sequence[Sample], poolings: Sequence[Pooling]) -> list[np.ndarray]:
    """As `pool` for the operator's map of the samples, through the cache if the operator is slow."""
    if operator.is_slow:
        return _pool_through_cache(operator, samples, poolings)
    with blame(operator):
        dense = operator.dense_map(samples)
    return pool(dense, poolings)


def _pool_through_cache(operator: Operator, samples: Sequence[Sample], poolings: Sequence[Pooling]) -> list[np.ndarray]:
    """The operator sees only the samples that are not on disk."""
    disk, presence = DiskCache(), [np.zeros(out.shape[:2], bool) for _, out in poolings]
    keys = _keys(operator, samples, [parts.splitter for parts, _ in poolings])
    missing = []
    for at, own_keys in enumerate(keys):
        entries = [entry for key in own_keys if (entry := disk.get(key))]
        if len(entries) < len(poolings):
            missing.append(at)
            continue
        for entry, (_, out), present in zip(entries, poolings, presence, strict=True):
            present[at] = np.frombuffer(entry, bool, out.shape[1])
            out[at] = np.frombuffer(entry, np.float64, offset=out.shape[1]).reshape(out.shape[1:])
    if missing:
        with blame(operator):
            dense = operator.dense_map([samples[at] for at in missing])
        fresh = [Pooling(parts, out[missing]) for parts, out in poolings]
        for way, found in enumerate(pool(dense, fresh)):
            poolings[way].out[missing], presence[way][missing] = fresh[way].out, found
            for at, parts, values in zip(missing, found, fresh[way].out, strict=True):
                if keys[at]:
                    disk.put(keys[at][way], parts.tobytes() + values.astype(np.float64).tobytes())
    return presence


def _keys(operator: Operator, samples: Sequence[Sample], splitters: Sequence[Splitter | None]) -> list[list[str]]:
    """For each sample, one for each splitter. None for code from a notebook, which can change under the same name."""
    if not all(source_digest(each) for each in (operator, *splitters) if each is not None):
        return [[] for _ in samples]
    common = __version__, operator.fingerprint, source_digest(operator)
    ways = [fingerprint(common, each, each and source_digest(each)) for each in splitters]
    pixels = [(sample.digest(), sample.planes[0].dtype.str) for sample in samples]
    return [[fingerprint(way, each) for way in ways] for each in pixels]
