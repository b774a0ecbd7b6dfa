"""What memory adds to an answer, in its language: why an anchor was recalled, and what drifted."""

from cfaas.memory.retrieval import EligibleAnchor
from cfaas.schemas.answer import Caution, Language
from cfaas.schemas.review import Drift

FADED = 0.5
"""A citation mentions an anchor's age once a half-life has passed."""

_PHRASES: dict[str, tuple[str, str]] = {
    "named": ("The question removes it", "问题中排除了该事件"),
    "past": ("Its effect falls on these rows", "其影响落在所问的数据行上"),
    "future": ("Its effect falls within the forecast", "其影响落在预测期内"),
    "declared": ("a person declared it", "由用户声明"),
    "detected": ("it was detected, with confidence {:.0%}", "由系统检测，置信度 {:.0%}"),
    "pinned": ("it is pinned", "已置顶"),
    "recurs": ("its type has {} episodes", "同类事件共 {} 次"),
    "useful": ("feedback found it useful", "反馈认为有用"),
    "faded": ("age has faded it to {:.0%}", "已随时间衰减至 {:.0%}"),
    "disputed": ("a rival claim awaits review", "存在待审核的冲突"),
}


def reason(entry: EligibleAnchor, occasion: str, language: Language) -> str:
    """`occasion` is "named", "past" or "future"."""
    anchor, retention, chinese = entry.anchor, entry.worth.retention, language == "zh"
    grounds = [
        (occasion, True, None),
        (anchor.origin, True, anchor.confidence),
        ("pinned", anchor.pinned, None),
        ("recurs", entry.episodes > 1, entry.episodes),
        ("useful", 2 * sum(anchor.votes.values()) > len(anchor.votes), None),
        ("faded", retention < FADED, retention),
        ("disputed", bool(anchor.conflicts), None),
    ]
    phrases = [_PHRASES[name][chinese].format(figure) for name, holds, figure in grounds if holds]
    return "；".join(phrases) + "。" if chinese else "; ".join(phrases) + "."


def drift_warning(drift: Drift, language: Language = "en") -> Caution:
    chinese = f"最近上传的“{drift.field}”与以往的数据明显不同。请检查其单位、编码或口径是否改变。"
    return Caution(code="drift", detail=chinese if language == "zh" else drift.detail)
