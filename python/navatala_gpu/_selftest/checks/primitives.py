"""The parallel primitives that only C exposes."""

import numpy as np

from ... import _primitives as primitives
from ..comparisons import EXACT, Array, Tolerance, summing
from ..entry import NUMBERS, REALS, Comparisons, check
from ..trial import Trial, fetch

_LENGTH = 10_007
# They move elements of 4 or 8 bytes, whatever those mean.
_WIDTHS = ("float32", "int64")
_INDICES = ("int32", "int64")
_SEED, _STREAM = 2**63 + 12345, 2**40 + 7


@check("primitives.reduce", summing(_LENGTH), dtypes=NUMBERS)
def reduce(trial: Trial) -> Comparisons:
    x = trial.summands(_LENGTH)
    placed = trial.put(x)
    yield trial.close("sum", primitives.reduce(placed, "sum"), x.sum(), np.abs(x).sum())
    yield trial.same("min", primitives.reduce(placed, "min"), x.min())
    yield trial.same("max", primitives.reduce(placed, "max"), x.max())


@check("primitives.segmented_reduce", summing(3001), dtypes=NUMBERS)
def segmented_reduce(trial: Trial) -> Comparisons:
    offsets = np.cumsum([0, 1, 3001, 2, *trial.random.integers(1, 40, 300)])
    x = trial.summands(offsets[-1])
    placed, starts = (trial.put(x), trial.put(offsets, "int32")), offsets[:-1]
    sums, sizes = np.add.reduceat(x, starts), np.add.reduceat(np.abs(x), starts)
    yield trial.close("sum", primitives.segmented_reduce(*placed, "sum"), sums, sizes)
    greatest = np.maximum.reduceat(x, starts)
    yield trial.same("max", primitives.segmented_reduce(*placed, "max"), greatest)


@check("primitives.exclusive_scan", summing(_LENGTH), dtypes=NUMBERS)
def exclusive_scan(trial: Trial) -> Comparisons:
    x = trial.summands(_LENGTH)
    sums = primitives.exclusive_scan(trial.put(x))
    yield trial.close("the sums", sums, np.insert(x.cumsum()[:-1], 0, 0), np.abs(x).cumsum())


@check("primitives.sort_pairs", EXACT, dtypes=NUMBERS)
def sort_pairs(trial: Trial) -> Comparisons:
    keys, values = trial.random.choice(trial.numbers(3000), _LENGTH), trial.numbers(_LENGTH)
    found, order = (
        primitives.sort_pairs(trial.put(keys), trial.put(values)),
        keys.argsort(stable=True),
    )
    yield trial.same("the keys", found[0], keys[order])
    yield trial.same("the values", found[1], values[order])


@check("primitives.compact", EXACT, dtypes=_WIDTHS)
def compact(trial: Trial) -> Comparisons:
    values, flags = trial.numbers(_LENGTH), trial.random.integers(-1, 2, _LENGTH)
    kept, count = primitives.compact(trial.put(values), trial.put(flags, "int32"))
    expected = values[flags != 0]
    yield trial.same("the count", count, len(expected))
    yield trial.same("the values", fetch(kept)[: len(expected)], expected)


@check("primitives.histogram", EXACT, dtypes=REALS)
def histogram(trial: Trial) -> Comparisons:
    for bins in (37, 5003):
        edges = np.sort(trial.normal(bins + 1))
        values = np.r_[trial.normal(_LENGTH), edges]
        counts = primitives.histogram(trial.put(values), trial.put(edges))
        yield trial.same(f"{bins} bins", counts, np.histogram(values, edges)[0])


@check("primitives.bincount", EXACT, dtypes=_INDICES)
def bincount(trial: Trial) -> Comparisons:
    for bins in (37, 5003):
        values = trial.random.integers(0, bins + 2, _LENGTH)
        expected = np.bincount(values, minlength=bins)[:bins]
        yield trial.same(f"{bins} bins", primitives.bincount(trial.put(values), bins), expected)


@check("primitives.gather", EXACT, dtypes=_WIDTHS)
def gather(trial: Trial) -> Comparisons:
    for source in (trial.numbers(1031), trial.numbers(1031, 7)):
        indices = trial.random.integers(0, len(source), _LENGTH)
        found = primitives.gather(trial.put(source), trial.put(indices, "int32"))
        yield trial.same(f"from {source.shape}", found, source[indices])


@check("primitives.scatter", EXACT, dtypes=_WIDTHS)
def scatter(trial: Trial) -> Comparisons:
    values, expected = trial.numbers(_LENGTH), trial.numbers(5003)
    indices, target = trial.random.integers(0, len(expected), _LENGTH), trial.put(expected)
    primitives.scatter(trial.put(values), trial.put(indices, "int32"), target)
    for index, value in zip(indices, values, strict=True):
        expected[index] = value
    yield trial.same("repeated indices", target, expected)


def _philox(blocks: int) -> Array:
    """Philox4x32-10, as Salmon, Moraes, Dror and Shaw define it, in Python's integers."""
    words, word = [], 2**32
    for block in range(blocks):
        a, b, c, d = block, 0, _STREAM % word, _STREAM // word
        for step in range(10):
            (high_a, low_a), (high_c, low_c) = (
                divmod(a * 0xD2511F53, word),
                divmod(c * 0xCD9E8D57, word),
            )
            a, b = high_c ^ b ^ (_SEED + step * 0x9E3779B9) % word, low_c
            c, d = high_a ^ d ^ (_SEED // word + step * 0xBB67AE85) % word, low_a
        words += [a, b, c, d]
    return np.array(words, np.uint64)


@check("primitives.random", EXACT, "bits", ["uint32"])
def random_bits(trial: Trial) -> Comparisons:
    bits = primitives.random(trial.poisoned(4099), "bits", _SEED, _STREAM)
    yield trial.same("the words", bits, _philox(1025)[:4099])


# An angle of up to 2 pi has two roundings, and log, sqrt and cos add 4 units each at most.
@check("primitives.random", Tolerance(16), "reals", REALS)
def random_reals(trial: Trial) -> Comparisons:
    words = _philox(1025)
    if trial.dtype == "float32":
        fractions = (words >> 8) * 2.0**-24
    else:
        fractions = ((words[1::2] << 32 | words[::2]) >> 11) * 2.0**-53
    uniform = primitives.random(trial.poisoned(len(fractions)), "uniform", _SEED, _STREAM)
    yield trial.same("uniform", uniform, fractions)
    radii, angles = np.sqrt(-2 * np.log1p(-fractions[::2])), 2 * np.pi * fractions[1::2]
    expected = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]).ravel()
    normal = primitives.random(trial.poisoned(len(fractions)), "normal", _SEED, _STREAM)
    yield trial.close("normal", normal, expected, radii.repeat(2))
