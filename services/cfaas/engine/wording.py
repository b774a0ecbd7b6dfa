"""An answer's figures in words, in English and Chinese."""

import math
from functools import cache

from cfaas.schemas.answer import Language

PHRASES: dict[str, tuple[str, str]] = {
    "mean": ("Average {name}", "平均{name}"),
    "sum": ("Total {name}", "{name}合计"),
    "formula": ("Overall {name}", "整体{name}"),
    "mean_of_level": ("The share of rows where {name} is {level}", "{name}为“{level}”的比例"),
    "sum_of_level": ("The number of rows where {name} is {level}", "{name}为“{level}”的行数"),
    "increase": (
        "{subject} would rise by {delta}{percent}, from {baseline} to {after} (95% interval"
        " {low} to {high}).",
        "{subject}会上升 {delta}{percent}，从 {baseline} 到 {after}（95% 区间 {low} 至 {high}）。",
    ),
    "decrease": (
        "{subject} would fall by {delta}{percent}, from {baseline} to {after} (95% interval"
        " {low} to {high}).",
        "{subject}会下降 {delta}{percent}，从 {baseline} 到 {after}（95% 区间 {low} 至 {high}）。",
    ),
    "no_effect": (
        "{subject} would stay at about {baseline} (95% interval of the change {low} to {high}).",
        "{subject}基本不变，约为 {baseline}（变化的 95% 区间 {low} 至 {high}）。",
    ),
    "cannot_tell": (
        "{subject} is {baseline}, and the data cannot tell how it would change (95% interval"
        " {low} to {high}).",
        "{subject}为 {baseline}，现有数据无法判断其变化（95% 区间 {low} 至 {high}）。",
    ),
    "unreached": (
        "{subject} is {baseline}, and the data cannot tell how it would change, as the spec gives"
        " the change, or a part of it, no way to it.",
        "{subject}为 {baseline}；模型中该变动（或其一部分）没有通向它的路径，因此无法判断。",
    ),
    "recorded": ("{subject} was {baseline}.", "{subject}为 {baseline}。"),
    "forecast": (
        "{subject} is forecast at {baseline} (95% interval {low} to {high}).",
        "预计{subject}为 {baseline}（95% 区间 {low} 至 {high}）。",
    ),
    "late_increase": (
        "{subject} would rise, but the deadline passed before the size was known.",
        "{subject}会上升，但未能在时限内算出幅度。",
    ),
    "late_decrease": (
        "{subject} would fall, but the deadline passed before the size was known.",
        "{subject}会下降，但未能在时限内算出幅度。",
    ),
    "late_cannot_tell": (
        "{subject} could not be worked out before the deadline, so we cannot tell how it changes.",
        "未能在时限内算出{subject}，无法判断其变化。",
    ),
    "late": (
        "The deadline passed. Ask again with a longer 'deadline_ms' or fewer rows.",
        "已超过时限。请加大 deadline_ms 或减少行数后重试。",
    ),
    "in_safe_scope": (
        "Narrowed to the context's safe scope: {summary}",
        "已缩小到该场景的安全范围：{summary}",
    ),
    "scope_narrowed": (
        "All rows would cost more than the plan allows, so the question ran on the safe scope.",
        "全部数据超出套餐额度，因此只在安全范围内计算。",
    ),
    "best_max": ("No allowed setting gives more.", "在允许的取值中，这组设置的结果最高。"),
    "best_min": ("No allowed setting gives less.", "在允许的取值中，这组设置的结果最低。"),
    "on_target": ("These settings reach the target.", "这组设置可以达到目标。"),
    "off_target": (
        "No allowed setting reaches {target}. The nearest gives {nearest}.",
        "允许的取值都达不到 {target}，最接近的结果是 {nearest}。",
    ),
    "unsettled": (
        "The search stopped before it settled. These settings are the best that it had found.",
        "搜索在收敛前已停止，这是目前找到的最佳设置。",
    ),
    "unmet_infeasible": (
        "No setting in the searched range meets every constraint. The nearest breaks {broken}.",
        "搜索范围内没有满足全部约束的设置，最接近的一组违反 {broken}。",
    ),
    "unmet_not_converged": (
        "The search stopped before any setting met every constraint. The nearest breaks {broken}.",
        "搜索在找到满足全部约束的设置前已停止，最接近的一组违反 {broken}。",
    ),
    "picked": (
        "These settings were picked as the best of many, and noise alone could explain the gain.",
        "这组设置是从众多方案中挑出的最优者，其收益可能只是噪声。",
    ),
    "no_path": (
        "The spec gives {name} no way to act on {outcome}. Add it to 'parents' if it has one.",
        "模型中 {name} 没有通向 {outcome} 的路径。如确有影响，请将其加入 parents。",
    ),
    "and": (" {more}", "{more}"),
    "afterwards": (
        " After the last step, lags add {delta} (95% interval {low} to {high}).",
        "此后，滞后效应还会带来 {delta}（95% 区间 {low} 至 {high}）。",
    ),
    "label_in_doubt": (
        "The effect of {cause} depends on whether {name} also drives {outcome}, and the interval"
        " allows for both. Make {name} a condition if it does, or list the 'parents' of {outcome}"
        " if it does not.",
        "{cause} 的影响取决于 {name} 是否也影响 {outcome}，区间已涵盖两种情况。如果是，请将 {name}"
        " 设为 condition；否则请列出 {outcome} 的 parents。",
    ),
    "guess_in_doubt": (
        "The effect of {cause} depends on the guess that {name} is a condition, and the interval"
        " allows for a wrong guess. Remove its 'guessed' if {cause} does not move it.",
        "{cause} 的影响取决于“{name} 是 condition”这一推测，区间已涵盖推测有误的情况。如果 {cause}"
        " 不会影响它，请删除其 guessed 标记。",
    ),
    "guess_changed": (
        "The roles of {name} and other conditions are guesses, and it may move some of them. Make"
        " {name} a lever if you control it, or else remove its 'guessed'.",
        "{name} 及其他 condition 的角色只是推测，而它可能影响其中一些。如果您能控制 {name}，"
        "请将其设为 lever；否则请删除其 guessed 标记。",
    ),
    "estimated": (
        "{name} is blank on {count} of these {rows} rows. The total includes an estimate for them.",
        "这 {rows} 行中有 {count} 行缺少 {name}，合计中已包含对它们的估计。",
    ),
    "left_out": (
        "{name} has no value on {count} of these {rows} rows, which the figures leave out.",
        "这 {rows} 行中有 {count} 行没有 {name} 的值，未计入结果。",
    ),
    "lever_unknown": (
        "{name} is unknown on {count} rows, so their part of the effect is unsure, and the interval"
        " allows for that. If an empty cell stands for a value, give it as the variable's 'blank'.",
        "有 {count} 行的 {name} 未知，区间已涵盖这部分影响的不确定性。"
        "如果空白代表某个取值，请在该变量的 blank 中注明。",
    ),
    "clipped": (
        "{name} was held at its limit on some rows.",
        "部分行的 {name} 已被限制在取值范围内。",
    ),
    "outside": (
        "History has {name} only from {low} to {high}. Beyond that the answer is a projection.",
        "历史中 {name} 仅在 {low} 至 {high} 之间，超出部分属于外推。",
    ),
    "unusual": (
        "Rows like these have seldom had this {name}, so the answer leans on the model.",
        "类似的行很少出现这样的 {name}，结果较依赖模型假设。",
    ),
    "never_moved": (
        "{name} never moved in these rows' history, so its effect cannot be learned.",
        "{name} 在历史中从未变动，无法得知其影响。",
    ),
    "collinear": (
        "{name} only ever moved with {other}, so their effects cannot be told apart.",
        "{name} 总是与 {other} 一起变动，无法区分两者的影响。",
    ),
    "few_controls": (
        "The {name} left {count} entities untouched, too few to be sure of what would have been.",
        "未受 {name} 影响的对象只有 {count} 个，对照不足。",
    ),
    "event_unmeasured": (
        "No recorded rows show what the {name} did, and no other event of its type does.",
        "没有数据行或同类事件可用于估计 {name} 的影响。",
    ),
    "event_unreached": (
        "The anchors in 'without' bear on no outcome that leads to {outcome}.",
        "without 中的事件不影响任何通向 {outcome} 的结果。",
    ),
    "gate_failed": (
        "The learned gate failed, so fixed weights decide how much detected events count.",
        "学习得到的门控不可用，已改用固定权重衡量检测到的事件。",
    ),
    "effect_continues": (
        "The effect of {name} goes on after the last row that was measured.",
        "{name} 的影响在所统计的时段之后仍会持续。",
    ),
}


def say(language: Language, phrase: str, /, **words: str) -> str:
    return PHRASES[phrase][language == "zh"].format_map(words)


def number(value: float, sign: str = "") -> str:
    """At least three significant figures, and never an exponent for an ordinary size."""
    if not value:
        return "0"
    return format(value, _pattern(math.floor(math.log10(abs(value))), sign))


@cache
def _pattern(magnitude: int, sign: str) -> str:
    return f"{sign},.{max(2 - magnitude, 0)}f" if -7 < magnitude < 15 else f"{sign}.3g"


def amount(value: float, unit: str | None, sign: str = "") -> str:
    return f"{number(value, sign)} {unit}" if unit else number(value, sign)


def percent(value: float) -> str:
    return f"{value:+,.1f}%" if abs(value) >= 0.1 or not value else f"{number(value, '+')}%"
