"""Numbers and dates that are spelt by rule, so that no list of words could hold them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from cfaas.language.tokens import Sense

_DIGITS = dict(zip("零〇一二两三四五六七八九", [0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9], strict=True))
_PLACES = {"亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}
_DIGIT = f"[{''.join(_DIGITS)}]"
_ARABIC = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,6}(?![0-9])|[0-9]{1,30})(?:\.[0-9]{1,30})?|\.[0-9]{1,30}"
_DECIMALS = rf"点{_DIGIT}{{1,9}}[万亿]?"
_CHINESE = rf"(?:{_DIGIT}|[十百])(?:{_DIGIT}|[十百千万亿]){{0,20}}(?:{_DECIMALS})?"
_MAGNITUDE = "e[+-]?[0-9]{1,2}|[百千]?[万亿](?:[0-9]{4}|[1-9]千?)?|[百千]"
_N = f"((?:{_ARABIC})(?:{_MAGNITUDE})?|{_CHINESE})"
_SMALL = r"([0-9]{1,2}|[一二三四五六七八九十]{1,3})"
_TO = "[至到~–—-]"
_CLOCK = r"(?:[ t]([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?)?"


def number(text: str) -> float:
    """Arabic or Chinese numerals, or a mix such as 1.5万. Raises ValueError for 三四, 'a few'."""
    for mark, place in _PLACES.items():
        high, found, low = text.partition(mark)
        if found:
            # 一万五 is 15,000: a lone last digit takes the next place down.
            is_lone = len(low) == 1 and low not in _PLACES
            rest = number(low.lstrip("零") or "0") * (place / 10 if is_lone else 1)
            if rest >= place:
                raise ValueError(text)
            return number(high or "1") * place + rest
    whole, point, decimals = text.partition("点")
    if point:
        return number(whole) + float(f"0.{_spelt(decimals)}")
    return float(_DIGITS.get(text, text.replace(",", "")))


def _spelt(digits: str) -> str:
    return "".join(str(_DIGITS.get(digit, digit)) for digit in digits)


def _scaled(text: str) -> float:
    # In 三十二点五 the decimals follow the whole number, and not its last place.
    if found := re.fullmatch(rf"(.+)点({_DIGIT}+)([万亿]?)", text):
        return (number(found[1]) + number(f"0点{found[2]}")) * _PLACES.get(found[3], 1)
    return number(text)


def _rebate(text: str) -> list[Sense]:
    """八折, 八五折, 85折 and 8.5折 name the share that is still paid."""
    paid = float(_spelt(text).replace("点", "."))
    percent = paid * 10 if paid <= 10 else paid
    if not 0 < percent <= 100:
        raise ValueError(text)
    return [Sense("REBATE", 100 - percent)]


def _date(**fields: str | None) -> Sense:
    return Sense("DATE", {name: int(number(text)) for name, text in fields.items() if text})


def _stamp(*parts: str | None) -> list[Sense]:
    names = ["year", "month", "day", "hour", "minute", "second"]
    return [_date(**dict(zip(names, parts, strict=False)))]


def _count(text: str) -> Sense:
    return Sense("NUMBER", _scaled(text))


def _tenths(whole: str, rest: str | None) -> list[Sense]:
    units = 5 if rest == "半" else number(rest or "0")
    return [Sense("NUMBER", 10 * number(whole) + units), Sense("PERCENT")]


def _clock(hour: str, minutes: str | None, half: str | None) -> list[Sense]:
    hours = number(hour) + int(minutes or 0) / 60
    return [Sense("CLOCK", hours % 12 + 12 * (half == "p") if half else hours)]


def _chinese_day(week: str | None, day: str) -> list[Sense]:
    days = ["mon", "tue", "wed", "thu", "fri", "sat", "sun", "sun", "sat sun"]
    weeks = {"上上": -2, "上": -1, "本": 0, "这": 0, "下": 1, "下下": 2}
    lead = [Sense("IN_WEEK", weeks[week])] if week else []
    return [*lead, Sense("WEEKDAY", days["一二三四五六日天末".index(day)])]


_THROUGH = Sense("THROUGH")
_SPELLINGS: list[tuple[str, Callable[..., list[Sense]]]] = [
    (_N, lambda n: [_count(n)]),
    (rf"百分之{_N}", lambda n: [_count(n), Sense("PERCENT")]),
    (rf"{_N}成([半一二三四五六七八九])?", _tenths),
    (rf"{_N}分之{_N}", lambda bottom, top: [Sense("FRACTION", number(top) / number(bottom))]),
    (r"([1-9])/(10|[2-9])(?![0-9/])", lambda a, b: [Sense("FRACTION", int(a) / int(b))]),
    (rf"((?:[0-9]|{_DIGIT})[.点]?(?:[0-9]|{_DIGIT})?)折", _rebate),
    (
        rf"{_N}[块元]([1-9一二两三四五六七八九])(?:[毛角]|(?![0-9.个月年天周成%]))",
        lambda a, b: [Sense("NUMBER", number(a) + number(b) / 10), Sense("UNIT", "money")],
    ),
    (r"([0-9]{1,2})(?:st|nd|rd|th)\b", lambda day: [_date(day=day)]),
    (rf"([0-9]{{4}})[-/.]([0-9]{{1,2}})[-/.]([0-9]{{1,2}}){_CLOCK}(?![0-9])", _stamp),
    (r"([12][0-9]{3})[-/](0?[1-9]|1[0-2])(?![0-9%])", _stamp),
    (
        r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})(?![0-9])",
        lambda *parts: [Sense("SLASHED", [int(part) for part in parts])],
    ),
    (rf"([0-9]{{4}}|{_DIGIT}{{4}})年度?", lambda year: [_date(year=_spelt(year))]),
    (r"'([0-9]{2})\b", lambda year: [_date(year=f"{19 if year > '50' else 20}{year}")]),
    (r"([12][0-9]{2}0)'?s\b", lambda n: [_date(year=n), _THROUGH, _date(year=f"{n[:3]}9")]),
    (rf"{_SMALL}月份?(?:{_SMALL}[日号])?", lambda month, day: [_date(month=month, day=day)]),
    (
        rf"{_SMALL}月{_SMALL}[日号]?{_TO}{_SMALL}[日号]",
        lambda month, a, b: [_date(month=month, day=a), _THROUGH, _date(day=b)],
    ),
    (rf"{_SMALL}{_TO}{_SMALL}月份?", lambda a, b: [_date(month=a), _THROUGH, _date(month=b)]),
    (r"第?([1-4一二三四])季度", lambda quarter: [_date(quarter=quarter)]),
    (r"q([1-4])(?![0-9])", lambda quarter: [_date(quarter=quarter)]),
    (rf"第{_N}[天周期]", lambda n: [Sense("DATE", {"step": int(number(n))})]),
    (r"(?<![0-9月日号年])-(?=[0-9$¥€£.])", lambda: [Sense("SIGN", -1.0)]),
    (r"([0-9]{1,2})(?::([0-9]{2}))? ?([ap])\.?m\b\.?", _clock),
    (r"([0-9]{1,2}):([0-9]{2})()(?![0-9:])", _clock),
    (rf"({_SMALL[1:-1]}|两|零)点钟?()()(?!{_DIGIT}|[0-9])", _clock),
    (
        r"(上上|下下|[上下本这])?个?(?:周|星期|礼拜)([一二三四五六日天末])(?![共直样半般起律次天气均])",
        _chinese_day,
    ),
    (
        (
            r"(?:p([0-9]{2})(?![0-9a-z])|([0-9]{1,2})(?:st|nd|rd|th) percentile"
            r"|第?([0-9]{1,2})[%百]?分位数?)"
        ),
        lambda *said: [Sense("QUANTILE", int("".join(filter(None, said))) / 100)],
    ),
    (r"(?<=[0-9])(?:m|mil|mio)\b(?!/)", lambda: [Sense("MAGNITUDE", 1e6)]),
    (r"([1-9][05])s\b", lambda age: [_count(age), Sense("UNIT", "y"), Sense("ROWS")]),
    (r"(?<=[0-9])p\b", lambda: [Sense("UNIT", "money*0.01")]),
    (r"(?<=[0-9])b\b", lambda: [Sense("MAGNITUDE", 1e9)]),
    (r"x(?=[0-9])", lambda: [Sense("MULTIPLY")]),
]
_PATTERNS = [(re.compile(pattern), read) for pattern, read in _SPELLINGS]
_OPENS = re.compile(rf"[-.'0-9十百第上下本这周星礼{''.join(_DIGITS)}]|[pqx][0-9]|(?<=[0-9])[mbp]")


def spellings(text: str, start: int) -> Iterator[tuple[int, list[Sense]]]:
    """Each number or date that begins at `start`, with its end."""
    if not _OPENS.match(text, start):
        return
    for pattern, read in _PATTERNS:
        if found := pattern.match(text, start):
            with suppress(ValueError, ZeroDivisionError):
                yield found.end(), read(*found.groups())
