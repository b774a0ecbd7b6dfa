"""The console's catalogue of Chinese, against the texts in its source."""

import json
import re
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "services" / "cfaas" / "console"
STRING = r'"(?:[^"\\]|\\.)*"'


def found(pattern, glob):
    return [match for path in FOLDER.glob(glob) for match in re.findall(pattern, path.read_text())]


def test_every_text_has_one_translation_with_the_same_placeholders():
    texts = found(rf"\bt\(({STRING})", "[!v]*/**/*.js")
    pairs = found(rf"({STRING}): ({STRING}),", "lib/zh/*.js")
    assert len(texts) > 500
    assert sorted(english for english, _ in pairs) == sorted(set(texts))
    for pair in pairs:
        english, chinese = (set(re.findall(r"\{\w+\}", json.loads(text))) for text in pair)
        assert english == chinese, pair
