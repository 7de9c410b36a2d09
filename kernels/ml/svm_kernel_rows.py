"""Similarities between points: as tables, and as sums that move a gradient or give a decision.

Points come in the panels of kernels/distances.py, but padded with zeros. On the CPU the second set
is plain rows. kernels/dual_problems.py describes the problems and their variables.
"""

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    ceil_div,
    copy_aligned,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    sizeof,
    unrolled,
)

from ..common import Wide, quotient, widening
from ..distances import (
    HOST_PANEL_BYTES,
    HOST_ROWS,
    MY_COLS,
    MY_ROWS,
    STRIPS,
    THREADS,
    TILE,
    add_panel,
    add_tile,
    my_row,
    my_strip,
)
from ..similarities import LINEAR, POLYNOMIAL, RADIAL, SIGMOID, to_similarities

FEATURES_AT_ONCE = 8
# The panels that a CPU thread takes together, so that it reads a cached row in long runs.
HOST_PANELS = 16
EXPORTS = {
    "linear_similarity": LINEAR,
    "poly_similarity": POLYNOMIAL,
    "rbf_similarity": RADIAL,
    "sigmoid_similarity": SIGMOID,
}


@kernel(T=(f32, f64))
def square_rows(features: i32, x: Array[T], squared_lengths: Array[T]) -> None:
    for row in parallel(len(squared_lengths), cost=len(x)):
        squares = T(0)
        for feature in range(features):
            squares += x[row * features + feature] ** 2
        squared_lengths[row] = squares


@kernel(T=(f32, f64))
def gather_panels(
    features: i32,
    width: i32,
    slots: i32,
    counts: Array[i32],
    listed: Array[i32],
    rows: Array[i32],
    x: Array[T],
    panels: Array[T],
) -> None:
    """Lays the listed rows of x out in panels of `width`, with zeros for an entry of -1.

    With `rows`, the list is of places in that. With `counts`, the first of each two says how many
    of a problem's slots are in use.
    """
    for item in parallel(len(listed) * ceil_div(features, FEATURES_AT_ONCE), cost=len(panels)):
        part = quotient(item, len(listed))
        entry = item - part * len(listed)
        problem = quotient(entry, slots)
        if len(counts) > 0 and entry - problem * slots >= counts[2 * problem]:
            continue
        row = rows[listed[entry]] if len(rows) > 0 and listed[entry] >= 0 else listed[entry]
        panel = quotient(entry, width)
        first = panel * width * features + entry - panel * width
        start = part * FEATURES_AT_ONCE
        for feature in range(start, min(start + FEATURES_AT_ONCE, features)):
            panels[first + feature * width] = x[row * features + feature] if row >= 0 else 0


@helper
def tile_of_sums(
    patch: Array[T], rows: Array[T], columns: Array[T], features: i32, width: i32, product: bool
) -> None:
    """This thread's sums, a column after another. The copy keeps `sums` in registers."""
    sums = private(T, MY_ROWS * MY_COLS, fill=0)
    add_tile(sums, rows, columns, features, width, False, product)
    for j in unrolled(MY_COLS):
        for i in unrolled(MY_ROWS):
            patch[j * MY_ROWS + i] = sums[i * MY_COLS + j]


@kernel(on="device", T=(f32, f64), product=(False, True))
def compare_device(
    problems: i32,
    height: i32,
    count: i32,
    features: i32,
    kind: i32,
    degree: i32,
    gamma: T,
    offset: T,
    points: Array[T],
    others: Array[T],
    table: Array[T],
    *,
    product: bool,
) -> None:
    """For each problem, a row for each of `count` others, of `height` points in whole panels."""
    down = ceil_div(height, TILE)
    across = ceil_div(count, TILE)
    for group in groups(problems * down * across, size=THREADS, resident=8 // sizeof(T)):
        panel = quotient(group, down)
        problem = quotient(panel, across)
        top = (group - panel * down) * TILE
        first = (panel - problem * across) * TILE
        patch = private(T, MY_ROWS * MY_COLS)
        rows = points[(problem * height + top) * features :]
        columns = others[panel * TILE * features :]
        tile_of_sums(patch, rows, columns, features, count - first, product)
        mine = first + my_strip() * MY_COLS
        for j in range(min(MY_COLS, count - mine)):
            values = private(T, MY_ROWS)
            for i in unrolled(MY_ROWS):
                values[i] = patch[j * MY_ROWS + i]
            to_similarities(values, MY_ROWS, kind, degree, gamma, offset, product)
            place = (problem * count + mine + j) * height + top + my_row()
            copy_aligned(table[place:], values, MY_ROWS)


@kernel(on="host", T=(f32, f64), product=(False, True))
def compare_host(
    height: i32,
    count: i32,
    features: i32,
    kind: i32,
    degree: i32,
    gamma: T,
    offset: T,
    points: Array[T],
    others: Array[T],
    table: Array[T],
    *,
    product: bool,
) -> None:
    """compare_device, for one problem."""
    width = HOST_PANEL_BYTES // sizeof(T)
    for item in parallel(ceil_div(count, HOST_ROWS), cost=height * count * (features // 8 + 2)):
        first = item * HOST_ROWS
        for top in range(0, height, width):
            sums = private(T, HOST_ROWS * width, fill=0)
            few = others[first * features :]
            add_panel(sums, few, count - first, points[top * features :], features, False, product)
            to_similarities(sums, HOST_ROWS * width, kind, degree, gamma, offset, product)
            for j in range(min(HOST_ROWS, count - first)):
                for i in range(width):
                    table[(first + j) * height + top + i] = sums[j * width + i]


@widening
@kernel(on="device", T=(f32, f64), Wide=(f32, f64), product=(False, True))
def move_gradient_device(
    slots: i32,
    features: i32,
    kind: i32,
    degree: i32,
    gamma: T,
    offset: T,
    panels: Array[i32],
    starts: Array[i32],
    points: Array[T],
    fresh_points: Array[T],
    counts: Array[i32],
    amounts: Array[Wide],
    places: Array[i32],
    cache: Array[T],
    gradient: Array[Wide],
    *,
    product: bool,
) -> None:
    """Adds each amount times its variable's row of similarities, as list_moves has listed them.

    `panels` has the problem and the panel of points for each panel of variables.
    """
    for panel in groups(len(panels) // 2, size=THREADS, resident=8 // sizeof(T)):
        problem = panels[2 * panel]
        fresh = counts[2 * problem]
        mine = panel * TILE - starts[problem] + my_row()
        rows = points[panels[2 * panel + 1] * TILE * features :]
        totals = private(Wide, MY_ROWS, fill=0)
        values = private(T, MY_ROWS)
        for tile in range(0, fresh, TILE):
            patch = private(T, MY_ROWS * MY_COLS)
            columns = fresh_points[(problem * slots + tile) * features :]
            tile_of_sums(patch, rows, columns, features, fresh - tile, product)
            first = tile + my_strip() * MY_COLS
            for j in range(min(MY_COLS, fresh - first)):
                for i in unrolled(MY_ROWS):
                    values[i] = patch[j * MY_ROWS + i]
                to_similarities(values, MY_ROWS, kind, degree, gamma, offset, product)
                for i in unrolled(MY_ROWS):
                    totals[i] += amounts[problem * slots + first + j] * Wide(values[i])
                place = places[problem * slots + first + j]
                if place >= 0:
                    copy_aligned(cache[place + mine :], values, MY_ROWS)
            barrier()
        for move in range(fresh + my_strip(), counts[2 * problem + 1], STRIPS):
            copy_aligned(values, cache[places[problem * slots + move] + mine :], MY_ROWS)
            for i in unrolled(MY_ROWS):
                totals[i] += amounts[problem * slots + move] * Wide(values[i])
        strips = shared(Wide, STRIPS, TILE)
        for i in unrolled(MY_ROWS):
            strips[my_strip(), my_row() + i] = totals[i]
        barrier()
        if local_id() < TILE:
            total = Wide(0)
            for strip in range(STRIPS):
                total += strips[strip, local_id()]
            gradient[panel * TILE + local_id()] += total


@kernel(on="host", T=(f32, f64), product=(False, True))
def move_gradient_host(
    slots: i32,
    features: i32,
    kind: i32,
    degree: i32,
    gamma: T,
    offset: T,
    panels: Array[i32],
    starts: Array[i32],
    points: Array[T],
    fresh_points: Array[T],
    counts: Array[i32],
    amounts: Array[f64],
    places: Array[i32],
    cache: Array[T],
    gradient: Array[f64],
    *,
    product: bool,
) -> None:
    """move_gradient_device."""
    width = HOST_PANEL_BYTES // sizeof(T)
    for item in parallel(ceil_div(len(panels), 2 * HOST_PANELS), cost=len(gradient) * slots):
        panel = item * HOST_PANELS
        last = min(panel + HOST_PANELS, len(panels) // 2)
        while panel < last:
            problem = panels[2 * panel]
            stop = min(last, starts[problem + 1] // width)
            fresh = counts[2 * problem]
            moves = problem * slots
            for move in range(0, fresh, HOST_ROWS):
                for one in range(panel, stop):
                    sums = private(T, HOST_ROWS * width, fill=0)
                    few = fresh_points[(moves + move) * features :]
                    rows = points[panels[2 * one + 1] * width * features :]
                    add_panel(sums, few, fresh - move, rows, features, False, product)
                    to_similarities(sums, HOST_ROWS * width, kind, degree, gamma, offset, product)
                    for j in range(min(HOST_ROWS, fresh - move)):
                        amount = amounts[moves + move + j]
                        for i in range(width):
                            gradient[one * width + i] += amount * f64(sums[j * width + i])
                        place = places[moves + move + j]
                        if place >= 0:
                            kept = cache[place + one * width - starts[problem] :]
                            for i in range(width):
                                kept[i] = sums[j * width + i]
            for move in range(moves + fresh, moves + counts[2 * problem + 1]):
                first = places[move] - starts[problem]
                for variable in range(panel * width, stop * width):
                    gradient[variable] += amounts[move] * f64(cache[first + variable])
            panel = stop


@widening
@kernel(T=(f32, f64), Wide=(f32, f64), width={"device": 1, "host": 8})
def weigh_runs(
    height: i32,
    rivals: i32,
    runs: Array[i32],
    coefficients: Array[Wide],
    table: Array[T],
    parts: Array[Wide],
    *,
    width: int,
) -> None:
    """For each run of support vectors and each row of coefficients, the table's weighted sum."""
    blocks = height // width
    for item in parallel(len(parts) // width, cost=len(table) * rivals):
        line = quotient(item, blocks)
        run = quotient(line, rivals)
        first = (item - line * blocks) * width
        weights = coefficients[(line - run * rivals) * runs[len(runs) - 1] :]
        totals = private(Wide, width, fill=0)
        for vector in range(runs[run], runs[run + 1]):
            for i in range(width):
                totals[i] += weights[vector] * Wide(table[vector * height + first + i])
        for i in range(width):
            parts[item * width + i] = totals[i]


@kernel(T=(f32, f64))
def add_runs(
    height: i32,
    rivals: i32,
    pairs: Array[i32],
    first_runs: Array[i32],
    intercepts: Array[T],
    parts: Array[T],
    decisions: Array[T],
) -> None:
    """Each pair's decision, from the runs of its two classes. A regression's second has none."""
    count = len(decisions) // len(intercepts)
    for item in parallel(len(decisions), cost=len(parts)):
        pair = quotient(item, count)
        sample = item - pair * count
        total = intercepts[pair]
        for side in range(2):
            own = pairs[2 * pair + side]
            rival = pairs[2 * pair + 1] - 1 if side == 0 else pairs[2 * pair]
            for run in range(first_runs[own], first_runs[own + 1]):
                total += parts[(run * rivals + rival) * height + sample]
        decisions[sample * len(intercepts) + pair] = total


@kernel(T=(f32, f64))
def count_votes(classes: i32, breaks_ties: i32, decisions: Array[T], scores: Array[T]) -> None:
    """The pairs that each class wins. To break ties, its summed leads add up to a third."""
    pairs = classes * (classes - 1) // 2
    for item in parallel(len(scores), cost=len(scores) * classes):
        sample = quotient(item, classes)
        own = item - sample * classes
        votes = 0
        leads = T(0)
        for rival in range(classes):
            if rival != own:
                low = min(own, rival)
                pair = low * (2 * classes - low - 1) // 2 + max(own, rival) - low - 1
                decision = decisions[sample * pairs + pair]
                first_wins = decision >= 0 if breaks_ties != 0 else decision > 0
                votes += i32(first_wins == (own == low))
                leads += decision if own == low else -decision
        scores[item] = T(votes) + T(breaks_ties) * leads / (3 * (abs(leads) + 1))
