"""Series on a device, and the Kalman filters of kernels/state_space.py over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InvalidArgumentError
from ...runtime import Tensor
from .._arrays import CONSTANTS, Host, download, empty, full, is_host, launch, spans, upload

# From this size of state, a GPU gives each trial a group.
_LARGE_STATE = 8
# Of the filters' arrays.
_HOST_ELEMENTS = 2**20
_DEVICE_ELEMENTS = 2**27
# The most elements that one trial updates in a launch, and that all do on the CPU.
_TRIAL_UPDATES = 2**21
_HOST_UPDATES = 2**26


@dataclass(frozen=True)
class Orders:
    ar: int
    differences: int
    ma: int
    seasonal_ar: int
    seasonal_differences: int
    seasonal_ma: int
    period: int

    @property
    def blocks(self) -> tuple[int, int, int, int]:
        """The numbers of coefficients, in the order in which they are stored."""
        return self.ar, self.ma, self.seasonal_ar, self.seasonal_ma

    @property
    def lags(self) -> int:
        """The observations that differencing uses up."""
        return self.differences + self.seasonal_differences * self.period

    @cached_property
    def differencing(self) -> Host:
        """Its polynomial in the lag."""
        product = np.ones(1)
        for lag in [1] * self.differences + [self.period] * self.seasonal_differences:
            product = np.pad(product, (0, lag)) - np.pad(product, (lag, 0))
        return product

    def row_size(self, holds_differences: bool) -> int:
        """One more than the state's."""
        ar = self.ar + self.seasonal_ar * self.period + self.lags * holds_differences
        return max(ar, self.ma + self.seasonal_ma * self.period + 1) + 1

    def elements(self, has_gaps: bool) -> int:
        """What a trial needs."""
        size = self.row_size(has_gaps)
        return int(
            size * (CONSTANTS["model_rows"] + has_gaps * (CONSTANTS["work_rows"] + 2 * size))
        )


class Series:
    """The columns of y, centred and scaled."""

    def __init__(self, y: Tensor, orders: Orders) -> None:
        self.length, count = len(y), y.size // len(y)
        self.orders, self.differencing = orders, upload(y, orders.differencing)
        self.facts, units = empty(y, (count, 3), "int32"), empty(y, (count, 2))
        self.levels, self.changes = empty(y, (count, self.length)), empty(y, (count, self.length))
        made = self.facts, units, self.levels, self.changes
        launch("survey_series", self.length, self.differencing, y, *made)
        start, stop, self.observed = self.facts.to_numpy().T
        self.has_gaps = stop - start > self.observed
        self.origins, self.scales = download(units).T

    def batches(self, chosen: Host, trials: int, has_gaps: bool) -> list[Host]:
        """Of the chosen series, each of which has that many trials."""
        elements = trials * self.orders.elements(has_gaps)
        if len(chosen) and elements >= 2**31:
            raise InvalidArgumentError(
                f"a state of {self.orders.row_size(has_gaps) - 1} elements is too large to filter; "
                "lower the orders or the period"
            )
        room = _HOST_ELEMENTS if is_host(self.levels) else _DEVICE_ELEMENTS
        return [chosen[start:stop] for start, stop in spans(len(chosen), max(room // elements, 1))]


class Filter:
    """For searches that each have one series and `each` trials."""

    def __init__(self, series: Series, series_of: Host, each: int, has_gaps: bool) -> None:
        self._series, self._each, self._has_gaps = series, each, has_gaps
        orders, model, trials = series.orders, series.levels, len(series_of) * each
        self._size = orders.row_size(has_gaps)
        self._series_of = upload(model, series_of, "int32")
        self.orders = upload(model, [*orders.blocks, orders.period], "int32")
        # Zero while a search goes on.
        self.outcomes = full(model, len(series_of), 0, "int32")
        self._models = empty(model, trials * CONSTANTS["model_rows"] * self._size)
        self._work = empty(model, trials * orders.elements(has_gaps) - len(self._models))
        self._carried = empty(model, trials * CONSTANTS["carried_numbers"])
        self.results = empty(model, (trials, 3))

    def _pieces(self, length: int) -> Iterator[tuple[int, int]]:
        """Spans of steps, each so short that Ctrl-C and a display's watchdog can wait for it."""
        updates = _TRIAL_UPDATES
        if not self.results.device.is_gpu:
            updates = min(updates, _HOST_UPDATES // len(self.results))
        for first, last in spans(length, max(updates // self._size ** (1 + self._has_gaps), 1)):
            if first:
                self.results.device.sync()
            yield first, last

    def run(self, coefficients: Tensor, steps: int = 0) -> Tensor:
        """Fills `results`. It gives each trial's forecasts and their variances for unit shocks."""
        series, sizes, trials = self._series, (self._each, self._size), len(self.results)
        held = [most for most in CONSTANTS["held_states"] if most >= self._size - 1]
        interleaved = not (self._has_gaps or held or is_host(coefficients))
        given = self.orders, self.outcomes, coefficients, self._models
        launch("prepare_models", trials, *sizes, *given, interleaved=interleaved)
        forecasts = empty(coefficients, (trials, steps, 2))
        whose = self.outcomes, self._series_of, series.facts
        filled = self._carried, self.results
        for piece in self._pieces(series.length + steps):
            if self._has_gaps:
                is_alone = is_host(coefficients) or self._size <= _LARGE_STATE
                name = "filter_gaps" if is_alone else "filter_gaps_together"
                times = series.length, steps, *piece
                arrays = series.levels, self._models, self._work, *filled, forecasts
                launch(name, *sizes, *times, series.differencing, *whose, *arrays)
                continue
            data = series.length, series.orders.lags, *piece, *whose, series.changes, self._models
            if held:
                launch("filter_complete_held", *sizes, *data, *filled, most=f"of{held[0]}")
            else:
                launch("filter_complete", *sizes, *data, *filled, interleaved=interleaved)
        return forecasts
