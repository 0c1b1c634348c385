import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from recgrid import RecgridError
from recgrid.cli import main
from recgrid.read import named

quiet = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **quiet)
settings.register_profile("fuzz", max_examples=20_000, **quiet)
settings.load_profile("quick")

if "RECGRID_DATA" in os.environ:
    os.environ["RECGRID_DATA"] = os.path.abspath(os.environ["RECGRID_DATA"])  # noqa: PTH100


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*words):
        capsys.readouterr()
        code = main([str(word) for word in words])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def ml100k():
    try:
        return named.fetch("ml-100k")
    except RecgridError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
