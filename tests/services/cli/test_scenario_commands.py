import json

import pytest

from cfaas.errors import InvalidInput
from tests.services.cli.test_commands import printed, run
from tests.support import shop


def test_from_a_saved_sentence_to_a_report(signed_in, tmp_path):
    saved = json.loads(run("scenarios", "save", "shop", "[b]", "raise price by 1", "--json").stdout)
    named = "shop", saved["id"]
    assert saved["pinned"]["result"]["delta"] == pytest.approx(shop.PRICE, rel=0.02)
    assert printed("scenarios", "show", *named) == saved
    assert printed("scenarios", "change", *named, "--watch")["watch"]
    assert "[b]" in run("scenarios", "list", "shop").stdout
    assert printed("scenarios", "run", *named)["pinned"] == saved["pinned"]
    assert printed("scenarios", "run", *named, "--pin")["pinned"] != saved["pinned"]
    assert len(printed("scenarios", "recent", "shop", "--limit=3")) == 3

    run("report", *named, "-o", str(tmp_path / "a.html"), "--language=zh")
    assert "假设" in (tmp_path / "a.html").read_text()
    with pytest.raises(InvalidInput, match="xlsx"):
        run("report", *named, "-o", str(tmp_path / "a.pdf"))
    run("scenarios", "delete", *named, "--yes")
    assert printed("scenarios", "list", "shop") == []
