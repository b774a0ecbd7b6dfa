"""One small table, and the many ways in which people save it. Nothing here uses the reader."""

import csv
import gzip
import io
import json
import random
from datetime import date, timedelta

import polars as pl
import xlsxwriter

from cfaas.schemas.spec import Spec

SPEC = Spec.model_validate(
    {
        "time": "date",
        "entity": "store",
        "variables": {
            "price": {"role": "lever", "unit": "EUR", "aliases": ["价格"]},
            "discount": {"role": "lever"},
            "promo": {"role": "lever"},
            "temp": {"role": "condition"},
            "net_sales": {"role": "outcome", "aggregate": "sum"},
        },
    }
)
NAMES = ["date", "store", "price", "discount", "promo", "temp", "net_sales"]


def _records():
    rng = random.Random(4)
    for store in "AB":
        for day in range(40):
            price, discount = round(rng.uniform(4, 6), 2), rng.randrange(200) / 1000
            promo, temp = rng.choice(["yes", "no"]), round(rng.uniform(-9, 20), 1)
            sales = 9000 - 900 * price + 3000 * discount + 400 * (promo == "yes") + 10 * temp
            when = date(2024, 2, 20) + timedelta(day)
            yield [when, store, price, discount, promo, temp, round(rng.gauss(sales, 50), 1)]


ROWS = list(_records())
CLEAN = pl.DataFrame(ROWS, schema=NAMES, orient="row")


def cells(**formats):
    """The rows, with the named columns written by these functions."""
    return [
        [
            formats[name](cell) if name in formats else cell
            for name, cell in zip(NAMES, row, strict=True)
        ]
        for row in ROWS
    ]


def text(rows=ROWS, names=NAMES, above=(), encoding="utf-8", **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([*above, names, *rows])
    return out.getvalue().encode(encoding)


def workbook(sheets, corner=(0, 0)):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(corner[0] + index, corner[1], row)
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def json_lines(rows):
    records = (dict(zip(NAMES, row, strict=True)) for row in rows)
    return "\n".join(json.dumps(record, default=str) for record in records).encode()


def comma(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def dates(form):
    return text(cells(date=form.format))


def percent(share):
    return f"{share:.1%}"


GERMAN = cells(
    date="{:%d.%m.%Y}".format,
    price=lambda price: f"{comma(price)} €",
    discount=lambda share: percent(share).replace(".", ",").replace("%", "\xa0%"),
    temp=comma,
    net_sales=comma,
)
CHINESE = cells(date="{0.year}年{0.month}月{0.day}日".format, promo={"yes": "是", "no": "否"}.get)
TITLE = [["Sales, by store; 2024"], ["Exported", "2024-04-01"], []]
TOTAL = ["Total", "", "", "", "", "", 123456.7]
WIDE = str.maketrans("0123456789.-", "０１２３４５６７８９．－")

FORMS = {
    "clean": text(),
    "byte-order mark": text(encoding="utf-8-sig"),
    "windows line ends": text(lineterminator="\r\n"),
    "old mac line ends": text(lineterminator="\r"),
    "no last line end": text().rstrip(),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "separator line": b"sep=;\n" + text(delimiter=";"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "space after separators": text(quoting=csv.QUOTE_ALL).replace(b",", b", "),
    "quoted decimal commas": text(cells(**dict.fromkeys(["price", "discount", "temp"], comma))),
    "thousands commas": text(cells(net_sales="{:,}".format)),
    "thousands spaces": text(cells(net_sales=lambda x: f"{x:,}".replace(",", "\u202f"))),
    "thousands apostrophes": text(cells(net_sales=lambda x: f"{x:,}".replace(",", "'"))),
    "currency": text(cells(net_sales="${:,.2f}".format, price="{} EUR".format)),
    "percent": text(cells(discount=percent)),
    "brackets": text(cells(temp=lambda x: f"({-x})" if x < 0 else x)),
    "minus after": text(cells(temp=lambda x: f"{-x}-" if x < 0 else x)),
    "full width": text(cells(temp=lambda x: str(x).translate(WIDE))),
    "title": text(above=TITLE),
    "total and footnote": text([*ROWS, TOTAL, [], ["Source: the tills"]]),
    "empty rows": text([*ROWS[:5], [], ["  "], *ROWS[5:], [""] * 7]),
    "empty columns": text([["", *r[:2], "", *r[2:], ""] for r in [NAMES, *ROWS]], names=[]),
    "other columns": text([[*r[::-1], "a\nb"] for r in ROWS], [*NAMES[::-1], "note"]),
    "header case and spaces": text(names=[f" {n.replace('_', ' ').title()} " for n in NAMES]),
    "header alias": text(names=[name.replace("price", "价格") for name in NAMES]),
    "header unit": text(names=[name.replace("price", "Price (EUR)") for name in NAMES]),
    "stray spaces": text(cells(**dict.fromkeys(NAMES, " {} ".format))),
    "one level in lower case": text().replace(b",A,", b",a,", 1),
    "true and false": text(cells(promo={"yes": "TRUE", "no": "FALSE"}.get)),
    "day first": dates("{:%d/%m/%Y}"),
    "month first": dates("{0.month}/{0.day}/{0:%y}"),
    "year first": dates("{0.year}/{0.month}/{0.day} 0:00"),
    "month names": dates("{:%d-%b-%y}"),
    "long dates": dates("{:%A, %B %d, %Y}"),
    "packed dates": dates("{:%Y%m%d}"),
    "offsets": dates("{}T00:00:00+08:00"),
    "excel day numbers": text(cells(date=lambda day: (day - date(1899, 12, 30)).days)),
    "shuffled": text(random.Random(1).sample(ROWS, len(ROWS))),
    "german excel": text(GERMAN, delimiter=";", encoding="cp1252", lineterminator="\r\n"),
    "chinese excel": text(CHINESE, encoding="gbk", lineterminator="\r\n"),
    "unicode text": text(CHINESE, delimiter="\t", encoding="utf-16", lineterminator="\r\n"),
    "gzip": gzip.compress(text()),
    "xlsx": workbook({"Sales": [NAMES, *ROWS]}),
    "xlsx report": workbook({"About": TITLE, "Sales": [*TITLE, NAMES, *ROWS, TOTAL]}, (2, 1)),
    "xlsx partly typed as text": workbook({"Sales": [NAMES, *ROWS[:20], *GERMAN[20:]]}),
    "parquet": parquet(CLEAN),
    "parquet from pandas": parquet(
        CLEAN.cast({"date": pl.Datetime("ns"), "store": pl.Categorical}).with_columns(
            pl.col("promo") == "yes"
        )
    ),
    "json lines": json_lines(ROWS),
    "json lines with truth values": json_lines(cells(promo="yes".__eq__)),
}
