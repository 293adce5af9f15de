"""Resampled sums that are the same, to the bit, on every machine and NumPy version.

NumPy promises a stable stream only for a bit generator's raw output, so the draws are made from that.
A matrix product adds in an order that differs by machine, so it is given only sums that cannot round.
Importing this module imports NumPy: import it where it is used.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Small enough for a chunk to stay in the processor's cache. It has no effect on the result.
DRAWS_PER_CHUNK = 1 << 15
FLOAT_BITS = 53
WEIGHT_BITS = 32


def resampled_sums(
    columns: Sequence[Sequence[float]],
    strata: Sequence[str],
    seed: int,
    resamples: int,
    watch: Callable[[Iterable[Floats]], Iterable[Floats]] = iter,
) -> Floats:
    """Each column's sum in each resample of whole units within strata: one row for each column."""
    order = sorted(range(len(strata)), key=strata.__getitem__)
    table = np.array(columns, dtype=np.float64)
    if table.shape[1] != len(strata) or not np.isfinite(table).all():
        raise ValueError("every unit needs one finite value in every column")
    chunks = watch(_draw_counts([strata[unit] for unit in order], seed, resamples))
    return _weighted_sums(table[:, order], chunks, len(strata), resamples)


def dirichlet_sums(columns: Sequence[Sequence[float]], seed: int, resamples: int) -> Floats:
    """Each column's sum under flat Dirichlet weights that add up to 2^32: one row for each column."""
    table = np.array(columns, dtype=np.float64)
    if not np.isfinite(table).all():
        raise ValueError("every unit needs one finite value in every column")
    return _weighted_sums(table, _draw_gaps(table.shape[1], seed, resamples), 1 << WEIGHT_BITS, resamples)


def _weighted_sums(table: Floats, chunks: Iterable[Floats], total_weight: int, resamples: int) -> Floats:
    """The weights are whole numbers, and each resample's add up to `total_weight`."""
    width = FLOAT_BITS - total_weight.bit_length()
    parts = [
        (index, exponent, digits)
        for index, column in enumerate(table)
        for exponent, digits in _whole_parts(column, width)
    ]
    sums = np.zeros((len(table), resamples))
    if parts:
        whole = np.array([digits for _, _, digits in parts]).T
        totals = np.concatenate([weights @ whole for weights in chunks]).T
        for (index, exponent, _), total in zip(parts, totals, strict=True):
            sums[index] += np.ldexp(total, exponent)
    return sums


def _whole_parts(column: Floats, width: int) -> Iterator[tuple[int, Floats]]:
    """Splits a column, without loss, into whole numbers times powers of two, too short to round in a sum."""
    while column.any():
        exponent = math.frexp(np.abs(column).max())[1] - width
        digits = np.trunc(np.ldexp(column, -exponent))
        yield exponent, digits
        column = column - np.ldexp(digits, exponent)


def _draw_gaps(units: int, seed: int, resamples: int) -> Iterator[Floats]:
    """The gaps between sorted uniform draws are Dirichlet. A logarithm would differ by machine."""
    rows = max(1, DRAWS_PER_CHUNK // units)
    generator = np.random.SFC64(seed % (1 << 256))
    cuts = np.zeros((rows, units + 1))
    cuts[:, -1] = 1 << WEIGHT_BITS
    for done in range(0, resamples, rows):
        count = min(rows, resamples - done)
        words = generator.random_raw((count, (units + 1) // 2)).astype("<u8", copy=False)
        cuts[:count, 1:-1] = np.sort(words.view("<u4")[:, : units - 1])
        yield np.diff(cuts[:count])


def _draw_counts(sorted_strata: Sequence[str], seed: int, resamples: int) -> Iterator[Floats]:
    """How often each unit is drawn: one row for each resample, a chunk of rows at a time."""
    units = len(sorted_strata)
    starts = [at for at in range(units) if at == 0 or sorted_strata[at] != sorted_strata[at - 1]]
    sizes = np.diff([*starts, units])
    rows = max(1, DRAWS_PER_CHUNK // units)
    spans = np.tile(np.repeat(sizes, sizes), (rows, 1))
    offsets = np.repeat(starts, sizes) + units * np.arange(rows)[:, None]
    generator = np.random.SFC64(seed % (1 << 256))
    for done in range(0, resamples, rows):
        count = min(rows, resamples - done)
        words = generator.random_raw((count, (units + 1) // 2)).astype("<u8", copy=False)
        # 32 random bits times the stratum's size, less the low 32 bits, is a place in the stratum.
        drawn = words.view("<u4")[:, :units].astype(np.int64)
        drawn *= spans[:count]
        drawn >>= 32
        drawn += offsets[:count]
        counts = np.zeros(count * units)
        np.add.at(counts, drawn.ravel(), 1.0)
        yield counts.reshape(count, units)
