"""einsum's subscripts, against NumPy's."""

import string
from random import Random

import numpy as np

from navatala_gpu import tensor

from .mutations import spoilt_bytes
from .reader import Reader

_SAMPLES = [
    *[
        "ij,jk->ik",
        "bmk,bkn->bmn",
        "ii",
        "ii->i",
        "i,j",
        ",->",
        "...ij,...jk->...ik",
        "a...b->b...",
        "ij,jk,kl,l",
    ],
    "abcdefgh,ijklmnop",
    ",".join(string.ascii_letters[i : i + 2] for i in range(30)) + "->a",
    ",".join(string.ascii_letters[:20]) + "->",
]
_WORDS = [*b"... . .. , -> - > i j k A z".split(), b""]


class Subscripts(Reader):
    def attempt(self, random: Random) -> None:
        sample = random.choice(_SAMPLES)
        spoilt = bytearray(sample.encode())
        for _ in range(random.randrange(4)):
            place = random.randrange(len(spoilt) + 1)
            spoilt[place : place + random.randrange(2)] = random.choice(_WORDS)
        if random.random() < 0.2:
            spoilt[:] = spoilt_bytes(bytes(spoilt), random, _WORDS)
        text = spoilt.decode(errors="surrogateescape")
        # Mostly with operands that suit the spoilt text.
        terms = (text if random.random() < 0.8 else sample).partition("->")[0].split(",")
        sizes = {
            letter: random.choice([0, 1, 1, 1, 2, 2, 2, 3]) for letter in sorted({*text, *sample})
        }
        shapes = [[sizes[c] for c in term.replace("...", ".")[:9] if c != " "] for term in terms]
        values = np.random.default_rng(random.getrandbits(32))
        operands = [values.integers(-1, 3, shape).astype(float) for shape in shapes]
        found = tensor.einsum(text, *operands)
        # NumPy takes few operands, and visits every combination of the indices.
        if len(operands) < 8 and np.prod([sizes[c] or 1 for c in set(text)], dtype=float) < 1e6:
            expected = np.einsum(text.replace(" ", ""), *operands)
            np.testing.assert_array_equal(found, expected, strict=True)
