"""The degrees of a graph's vertices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import graph
from ..comparisons import EXACT
from ..entry import Comparisons, check
from ..trial import Trial

_VERTICES = 10_007


@check("graph.in_degree", EXACT, function=graph.in_degree)
@check("graph.out_degree", EXACT, function=graph.out_degree)
def degrees(trial: Trial, function: Callable[..., Any]) -> Comparisons:
    expected = trial.random.integers(0, 40, _VERTICES)
    found = function(trial.put(np.r_[0, expected.cumsum()]), trial.poisoned(_VERTICES), _VERTICES)
    yield trial.same("the degrees", found, expected)
