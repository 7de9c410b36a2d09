"""Gauss-Seidel by colours, of which no two connected rows have the same."""

from navatala_gpu.lang import Array, T, f32, f64, i32, kernel, parallel, u32

from ..common import scrambled


@kernel
def colour_rows(
    offsets: Array[i32],
    columns: Array[i32],
    colours: Array[i32],
    next_colours: Array[i32],
    found: Array[i32],
) -> None:
    """A round of Jones-Plassmann on a symmetric pattern. Counts the rows left, which have -1.

    A row takes the least colour that is free, once all of its greater neighbours have theirs.
    """
    left = 0
    greatest = 0
    for row in parallel(len(colours), cost=len(colours) + len(columns)):
        colour = colours[row]
        first = 0
        waits = False
        while colour < 0 and not waits:
            taken = u32(0)
            for entry in range(offsets[row], offsets[row + 1]):
                other = colours[columns[entry]]
                waits = waits or (other < 0 and scrambled(columns[entry]) > scrambled(row))
                if first <= other < first + 32:
                    taken |= u32(1) << u32(other - first)
            if taken != 0xFFFFFFFF and not waits:
                colour = first
                while taken & 1 != 0:
                    taken >>= 1
                    colour += 1
            first += 32
        next_colours[row] = colour
        left += i32(colour < 0)
        greatest = max(greatest, colour)
    found[0] = left
    found[1] = greatest


@kernel(T=(f32, f64))
def sweep_colour(
    mean_length: i32,
    rows: Array[i32],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    weights: Array[T],
    b: Array[T],
    x: Array[T],
) -> None:
    """Relaxes the rows of one colour, in place."""
    for slot in parallel(len(rows), cost=2 * mean_length * len(rows)):
        row = rows[slot]
        rest = b[row]
        for entry in range(offsets[row], offsets[row + 1]):
            rest -= values[entry] * x[columns[entry]]
        x[row] += weights[row] * rest
