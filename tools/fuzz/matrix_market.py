"""Matrix Market files of every kind."""

from pathlib import Path
from random import Random

import numpy as np
import scipy.io
import scipy.sparse

from navatala_gpu import sparse

from .mutations import bomb, maybe_gzipped, spoilt_bytes
from .reader import Reader

_WORDS = b"""array coordinate real integer pattern complex general symmetric skew-symmetric
    hermitian unsigned-integer % %%MatrixMarket 1D+3 +1 - . e inf nan""".split()
_FILLERS = b"1 1 1\n", b"1\n", b"%\n", b" "


class MatrixMarket(Reader):
    def __init__(self, folder: Path, backend: str) -> None:
        super().__init__(folder, backend)
        self._path, self._samples = folder / "a.mtx", []
        lower = np.tril(np.arange(25).reshape(5, 5) % 4)
        for values in (lower[:4], lower + lower.T, lower - lower.T):
            for matrix in (values, values / 7, *map(scipy.sparse.coo_array, (values, values / 7))):
                scipy.io.mmwrite(self._path, matrix, "a comment")
                self._samples.append(self._path.read_bytes())
        self._samples.append(b"%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 3")

    def attempt(self, random: Random) -> None:
        content = spoilt_bytes(random.choice(self._samples), random, _WORDS)
        if random.random() < 0.003:
            header = b"%%MatrixMarket matrix coordinate real general\n9 9 2000000000\n"
            self._path.write_bytes(bomb(header, _FILLERS[0]))
        else:
            self._path.write_bytes(maybe_gzipped(content, random, _FILLERS))
        matrix = sparse.read_matrix_market(self._path)
        if isinstance(matrix, sparse.CSRMatrix):
            matrix.to_scipy().check_format(full_check=True)
        else:
            assert (matrix.ndim, matrix.dtype.name) == (2, "float64")
