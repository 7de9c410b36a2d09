"""Rank 0 hands each rank its part of a flow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._native import core
from .._ranks import Ranks, digest_of
from ._checkpoint import Checkpoint
from ._parts import Part, State, cut
from ._settings import Settings


def _fingerprints(whole: Checkpoint) -> dict[str, Any]:
    mesh = whole.mesh
    return {
        "the mesh": digest_of(mesh.cell_centres, mesh.owner, mesh.neighbour),
        **whole.settings,
        **{name: digest_of(values) for name, values in whole.state.items()},
    }


def handed_out(ranks: Ranks, whole: Checkpoint | None) -> tuple[Settings, Part, State]:
    """Any other rank that has the whole flow checks it too, and that it is rank 0's."""
    shares: Iterator[tuple[Settings, Part, State]] = iter(())
    with ranks.together("check"):
        if whole:
            mesh, settings, _, state = whole
            fields = (state.get(name, np.empty(0)) for name in ("alpha", "velocity"))
            table = core.boundary_table(mesh._handle, settings, *fields)
            parts = cut(mesh, table, ranks.size)
            shares = ((settings, part, part.share_of(state, mesh)) for part in parts)
    ranks.check_same(_fingerprints(whole) if whole else {})
    return ranks.scatter(shares)
