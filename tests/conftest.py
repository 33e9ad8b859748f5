import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import basketry as bk
from basketry.runtime import policy
from tests.helpers import SPECIAL_LABELS

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data():
    """The directory of public data sets."""
    if "BASKETRY_DATA" not in os.environ:
        pytest.skip("BASKETRY_DATA does not name the directory of public data sets")
    return Path(os.environ["BASKETRY_DATA"])


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def groceries(data):
    return bk.read_baskets(data / "retail/groceries.csv")


@pytest.fixture(scope="session")
def online_retail(data):
    return bk.read_baskets(
        data / "retail/online_retail.csv.gz",
        basket="InvoiceNo",
        item="StockCode",
        quantity="Quantity",
    )


@pytest.fixture(scope="session")
def orders(examples):
    return bk.read_baskets(
        examples / "orders.csv", basket="order", item="product", quantity="quantity", group="store"
    )


@pytest.fixture(autouse=True)
def _fresh_policy():
    """Reset the compilation policy, so that no test depends on an earlier one."""
    with policy.set_mode("auto"):
        yield


@pytest.fixture
def compiled(_fresh_policy):
    with policy.set_mode("compiled"):
        yield


@pytest.fixture(params=["interpreted", "compiled"])
def execution_mode(request, _fresh_policy):
    with policy.set_mode(request.param):
        yield


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture(scope="session")
def python():
    """Return a function that runs a Python subprocess and captures its output."""

    def run_python(*arguments, env=None, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            timeout=240,
            env=os.environ | (env or {}),
            **options,
        )

    return run_python


@pytest.fixture(scope="session")
def faults():
    """The directory of malformed and misleading input files."""
    return ROOT / "tests/fixtures/faults"


@pytest.fixture
def command(monkeypatch, capfd):
    """Return a function that runs the command in-process and returns (status, stdout, stderr)."""
    from basketry.cli import main

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["basketry", *map(str, arguments)])
        return main(), *capfd.readouterr()

    return run_command


@pytest.fixture
def special_label_rules():
    return bk.association_rules(
        [SPECIAL_LABELS, SPECIAL_LABELS[:4], ["z"]], min_count=1, max_size=2, measures="conviction"
    )


@pytest.fixture(params=["apriori", "growth"])
def algorithm(request):
    return request.param
