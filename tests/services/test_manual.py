"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import yaml

from cfaas.schemas.spec import Spec
from tests.support import shop

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_python_examples_run_in_a_readers_order(signed_in):
    names = {}
    for page in sorted(PAGES, key=lambda page: page.stem != "tutorial"):
        for code in blocks(page, "python"):
            exec(compile(code, page.name, "exec"), names)
    assert len(names["answer"].groups) == 2
    assert names["best"].status == names["plan"].status == "optimal"
    assert (names["why"].unusual, names["why"].causes[0].name) == (True, "holiday")
    assert names["policy"].gain.sure
    assert names["prices"].status == names["careful"].status == "optimal"
    coming = names["coming"]
    assert (coming.status, len(coming.plan), coming.answer.rows) == ("optimal", 12, 12 * 8)
    assert coming.answer.assumed["price"].source == "usual"
    assert names["missed"].causes[0].name == "price"


@pytest.mark.parametrize("name", ["memory", "security"])
def test_yaml_examples_are_parts_of_a_spec(name):
    (text,) = blocks(ROOT / "docs" / f"{name}.md", "yaml")
    variables = shop.SPEC["variables"] | {"customer_id": {"role": "label"}}
    spec = Spec.model_validate(shop.SPEC | {"variables": variables} | yaml.safe_load(text))
    assert spec.privacy or spec.memory.rules


@pytest.mark.parametrize("text", blocks(ROOT / "docs" / "knowledge.md", "yaml"))
def test_each_design_is_a_spec(text):
    assert Spec.model_validate(yaml.safe_load(text)).named("lever")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, part in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if part:
            headings = re.findall("^#+ (.+)", target.read_text(), re.MULTILINE)
            assert part in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
            ]
