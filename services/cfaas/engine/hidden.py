"""Names for the variables that a model has and its spec does not, such as a capped demand."""

_WIDTH = 200
"""No variable's name is longer, so none can collide with these."""

UNCAPPED, LOST, CONTROL, TENURE, RECORDED, WEIGHTED = (
    "uncapped", "lost", "control", "tenure", "recorded", "weighted",
)  # fmt: skip


def hidden(name: str, part: str) -> str:
    return f"{name:<{_WIDTH}}{part}"


def owner(name: str) -> str:
    """The spec's variable that a name is, or is a part of."""
    return name[:_WIDTH].rstrip() if len(name) > _WIDTH else name


def part_of(name: str) -> str:
    """Empty for the spec's own variables."""
    return name[_WIDTH:]
