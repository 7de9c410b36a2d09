import os
import tarfile
from pathlib import Path

import pytest

from navatala_gpu._bench.dam_case import tank, write_case


@pytest.fixture
def shared_case(tmp_path):
    """Unpacks one of the meshes that OpenFOAM made."""
    if not os.environ.get("NAVATALA_TEST_DATA"):
        pytest.skip("NAVATALA_TEST_DATA is not set")

    def unpack(name):
        with tarfile.open(
            Path(os.environ["NAVATALA_TEST_DATA"], "meshes", f"{name}.tar.gz")
        ) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / member.name).write_bytes(tar.extractfile(member).read())
        return tmp_path / name

    return unpack


@pytest.fixture
def case(tmp_path):
    """The dam break, in 142 cells."""
    write_case(tmp_path / "case", tank(0.24))
    return tmp_path / "case"
