"""The program cache's entries. A process reads each of them only once."""

import multiprocessing
import os
import shutil
from pathlib import Path
from random import Random

import numpy as np

import navatala_gpu as ng
from navatala_gpu import lang

from .mutations import BOMB_BYTES, spoilt_bytes
from .reader import Reader


@lang.kernel
def square(x: lang.Array[lang.f32]) -> None:
    for i in lang.parallel(len(x)):
        x[i] *= x[i]


class Programs(Reader):
    is_read_once = True

    def __init__(self, folder: Path, backend: str) -> None:
        super().__init__(folder, backend)
        self._cache = folder / "cache"
        # In a child, since a driver does not survive a fork.
        filler = multiprocessing.get_context("fork").Process(target=self._fill)
        filler.start()
        filler.join()
        self._entries = {path: path.read_bytes() for path in sorted(self._cache.glob("*.bin"))}
        if not self._entries:
            raise RuntimeError(f"{backend} put nothing in the program cache")

    def _fill(self) -> None:
        self.start()
        self._assert_right()

    def start(self) -> None:
        os.environ["NAVATALA_GPU_CACHE_DIR"] = str(self._cache)
        self._x = ng.asarray(np.arange(9, dtype=np.float32), self.backend)

    def _assert_right(self) -> None:
        try:
            square(self._x)
        except ng.NavatalaError as error:
            raise AssertionError(f"a damaged entry must only cost a compilation: {error}") from None
        assert self._x.to_numpy().tolist() == [i * i for i in range(9)]

    def attempt(self, random: Random) -> None:
        shutil.rmtree(self._cache)
        self._cache.mkdir()
        for path, content in self._entries.items():
            chance = random.random()
            if chance < 0.05:
                os.mkfifo(path)
            elif chance < 0.1:
                path.mkdir()
            elif chance < 0.15:
                path.write_bytes(content)
                os.truncate(path, BOMB_BYTES)
            elif chance < 0.4:
                path.write_bytes(random.choice(list(self._entries.values())))
            else:
                path.write_bytes(spoilt_bytes(content, random))
        self._assert_right()
