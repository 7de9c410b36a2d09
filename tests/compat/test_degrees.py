"""The degrees of a graph's vertices."""

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import graph
from support import SIZES, Guarded, on, within_reach

FUNCTIONS = {"row_offsets": graph.out_degree, "col_offsets": graph.in_degree}


@pytest.mark.parametrize("function", FUNCTIONS.values())
def test_degrees(device, random, function):
    for n, stride in [*((n, 1) for n in within_reach(device, [32, 33, *SIZES])), (257, -2)]:
        # They pass 2^31, where a signed comparison would see a fall.
        offsets = (2**31 - 20 + random.integers(0, 9, n + 1).cumsum()).astype(np.uint32)
        degrees = Guarded(np.full(n, 99, np.uint32), device, [stride])
        given = function(Guarded(offsets, device, [stride]).tensor, degrees.tensor, n)
        assert given is degrees.tensor
        np.testing.assert_array_equal(degrees.read(), np.diff(offsets))
    assert function(np.uint32([0, 2, 2, 5]), backend=device.backend).tolist() == [2, 0, 3]


@pytest.mark.parametrize(("name", "function"), FUNCTIONS.items())
def test_refusals(device, name, function):
    offsets, degrees = on(device, [0, 3, 2, 1], "u4"), on(device, [9, 9, 9], "u4")
    with pytest.raises(ng.InvalidArgumentError, match=rf"{name}\[2\] is 2 after 3"):
        function(offsets, degrees, 3)
    with pytest.raises(ng.InvalidShapeError, match=rf"{name} .* vertex_count \+ 1"):
        function(offsets, degrees, 4)
    with pytest.raises(ng.InvalidArgumentError, match="vertex_count must not be negative"):
        function(offsets, degrees, -1)
    with pytest.raises(ng.InvalidDTypeError, match="degrees must be uint32"):
        function(offsets, on(device, [9, 9, 9], "f"), 3)
    assert degrees.to_numpy().tolist() == [9, 9, 9]
