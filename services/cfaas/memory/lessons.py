"""Lessons: what the past events of a type did, pooled. They are derived, so never out of date."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, variance

from cfaas.memory.anchor import Anchor
from cfaas.schemas.events import Effect
from cfaas.schemas.review import Lesson

Z = 1.96
"""The normal quantile of a 95% interval."""


def may_lend(vouched: bool, episodes: int) -> bool:
    """What only detection has seen needs a second episode before forecasts borrow it."""
    return vouched or episodes >= 2


def lessons_of(anchors: Iterable[Anchor]) -> list[Lesson]:
    episodes: dict[tuple[str, str], list[Anchor]] = defaultdict(list)
    for anchor in anchors:
        if anchor.type and not anchor.muted and anchor.state in ("active", "archived"):
            for outcome, effect in anchor.effects.items():
                if effect.basis in ("own course", "controls"):
                    episodes[anchor.type, outcome].append(anchor)
    return [_pool(*subject, episodes[subject]) for subject in sorted(episodes)]


def _pool(kind: str, outcome: str, episodes: list[Anchor]) -> Lesson:
    """A random-effects mean: episodes differ from each other, as well as being measured roughly."""
    effects = [anchor.effects[outcome] for anchor in episodes]
    sizes, noises = [effect.size for effect in effects], [_variance(one) for one in effects]
    between = max(variance(sizes) - fmean(noises), 0) if len(sizes) > 1 else 0
    weights = [1 / (noise + between) for noise in noises]
    mean, margin = fmean(sizes, weights), Z * sum(weights) ** -0.5
    return Lesson(
        type=kind,
        outcome=outcome,
        effect=mean,
        interval=(mean - margin, mean + margin),
        episodes=[anchor.id for anchor in episodes],
        agreeing=sum(size * mean >= 0 for size in sizes),
        usable=may_lend(any(anchor.vouched for anchor in episodes), len(episodes)),
    )


def _variance(effect: Effect) -> float:
    low, high = effect.interval
    return max(((high - low) / (2 * Z)) ** 2, 1e-100)
