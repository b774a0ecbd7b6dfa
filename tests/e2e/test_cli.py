import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from cfaas.cli import app
from tests.support import shop
from tests.support.server import CFAAS


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(shop.SPEC))
    (tmp_path / "shop.csv").write_bytes(shop.table())
    return ["ask", f"--spec={tmp_path}/spec.json", f"--data={tmp_path}/shop.csv"]


def test_ask_answers_as_json_or_as_a_table(ask, operator):
    question = json.dumps({"intervention": {"ads": {"shift": 1}}, "group_by": "region"})
    answer = json.loads(CliRunner().invoke(app, [*ask, question, "--json"]).stdout)
    assert answer["delta"] == pytest.approx(shop.ADS, rel=0.05)
    assert f"{answer['delta']:.4g}" in CliRunner().invoke(app, [*ask, question]).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(['{"windw": {}}'], "'window'"), (["{}", "--data=absent.csv"], "absent.csv")],
)
def test_a_mistake_is_one_line(ask, arguments, cause):
    run = subprocess.run([*CFAAS, *ask, *arguments], capture_output=True, text=True)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert cause in line


def test_the_package_and_its_command_line_load_neither_ray_nor_jax():
    code = "import sys, cfaas.cli; print({'ray', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_demo_answers_and_stops(tmp_path):
    run = subprocess.run([*CFAAS, "demo"], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert (run.stdout.count("jacobian"), run.stdout.count("exact")) == (5, 1), run.stdout
    assert not list(tmp_path.iterdir())
