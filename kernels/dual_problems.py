"""The problems that support vector machines solve.

Each minimises b'Kb / 2 - t'b + margin |b| with sum(b) = 0 and lows <= b <= highs, which is
classification or regression. `gradient` is Kb - t. A pair of variables can lower the sum while the
slope as one falls is above the slope as the other rises; the widest such difference is the gap.

A problem's variables are dealt into buckets. A bucket has its own slots in the working set and its
own rows in the cache, so it chooses both with no sort and no regard for the others.
"""

import math

from navatala_gpu.lang import helper

from .common import Wide

MOST_BUCKETS = 256
BUCKET_SLOTS = 4
MOST_SLOTS = MOST_BUCKETS * BUCKET_SLOTS


@helper
def rise_offset(beta: Wide, high: Wide, margin: Wide) -> Wide:
    """The slope as a variable rises, less its gradient. It is infinite at the bound."""
    return math.inf if beta >= high else margin if beta >= 0 else -margin


@helper
def fall_offset(beta: Wide, low: Wide, margin: Wide) -> Wide:
    return -math.inf if beta <= low else margin if beta > 0 else -margin
