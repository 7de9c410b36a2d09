"""Solvers and k-means over MPI. `cfd.VofSolver` takes `comm` too. See docs/DISTRIBUTED.md."""

from typing import TYPE_CHECKING, Any

from .sparse._distributed import Matrix

if TYPE_CHECKING:
    from .ml._clustering.shared import KMeans as KMeans

# KMeans is left out, since `import *` must not need scikit-learn.
__all__ = ["Matrix"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name != "KMeans":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .ml import _require_scikit_learn  # noqa: PLC0415 (it is slow to import)

        _require_scikit_learn(f"{__name__}.{name}")
        from .ml._clustering.shared import KMeans  # noqa: PLC0415 (it needs scikit-learn)

        return KMeans

    def __dir__() -> list[str]:
        return ["KMeans", *__all__]
