"""Why an anchor changed, in the reader's language. The reason is stored in English."""

import re

from cfaas.messages import ITEMS, say, template, translate

_FIELDS = {
    template("confirmed"),
    template("end"),
    template("muted"),
    template("name"),
    template("note"),
    template("outcome"),
    template("pinned"),
    template("shape"),
    template("start"),
    template("type"),
    template("weight"),
    template("where"),
}


def told(why: str) -> str:
    """A reason that a person wrote stays as it is."""
    changed = re.fullmatch(r"Changed (.+)\.", why)
    if changed and _FIELDS.issuperset(fields := changed[1].split(", ")):
        why = say("Changed {fields}.", fields=ITEMS.join(map(say, fields)))
    elif rolled_back := re.fullmatch(r"Rolled back to version (\d+)\.", why):
        why = say("Rolled back to version {version}.", version=rolled_back[1])
    return str(translate(why))
