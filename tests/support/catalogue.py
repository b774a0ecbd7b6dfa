"""The sentences in the code, and the catalogue that translates them.

`python -m tests.support.catalogue` adds new sentences to it, and drops those that are gone.
"""

from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).parents[2]
CHINESE = ROOT / "services/cfaas/messages/zh.po"
KEYWORDS = dict.fromkeys(["say", "template", "Missing", "QuotaExceeded", "FormulaError"])
# The parser's own `say` writes questions, from its word lists.
METHODS = [("**/language/rendering.py", "ignore"), ("**.py", "python")]


def sentences():
    folders = (ROOT / name for name in ("services", "tenants", "compute"))
    return {
        text
        for folder in folders
        for _, _, text, _, _ in extract_from_dir(folder, METHODS, keywords=KEYWORDS)
    }


def translations():
    with CHINESE.open("rb") as file:
        return {entry.id: entry.string for entry in read_po(file) if entry.id}


def write(known):
    catalogue = Catalog("zh")
    for text in sorted(sentences()):
        catalogue.add(text, known.get(text, "")).flags.clear()
    with CHINESE.open("wb") as file:
        write_po(file, catalogue, width=0, omit_header=True)


if __name__ == "__main__":
    write(translations())
