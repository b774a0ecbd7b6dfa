"""What columns' names say about them, in English and Chinese."""

import re

from cfaas.tables.cells import fold


def _any(english: str, chinese: str) -> str:
    return rf"\b(?:{'|'.join(english.split())})\b|{'|'.join(chinese.split())}".replace("_", " ")


SPEND = _any(
    "spend spent spending spnd budget ads? adspend advert\\w* marketing media tv radio newspaper"
    " search social display facebook youtube",
    "预算 广告 投放 花费 消耗 推广",
)
OFFER = _any(
    "discount promo\\w* campaign coupon voucher offer deal feature markdown rebate bonus incentive"
    " treat\\w* trt dose e_?mails? mailer sms calls? variant arm intervention program(?:me)? policy"
    " training banner",
    "折扣 促销 优惠 陈列 活动 实验组",
)
SETTING = _any("prices? fare fee tariff tilt status setting", "价格 单价 售价 定价")
LEVER = f"{SPEND}|{OFFER}|{SETTING}"
PRICE = _any("prices? fare", "价格 单价 售价 定价")
UNITS = _any("units quantity qty sold", "销量")
TAKINGS = _any("sales revenue", "销售额 营收")
SHARE = _any("share rate ratio pct percent index level score", "占比 比例 率 指数")
COST = _any("costs?", "费用 成本")
# Each stage is bought with spend, and brings the next.
FUNNEL = [
    _any("impressions? impr imps reach views grps? opens opened", "曝光 展现 展示"),
    _any("clicks? clicked", "点击"),
    _any(
        "footfall traffic visits? visitors sessions pageviews leads installs", "客流 访客 访问 流量"
    ),
]
RATIO = _any("ctr cpc cpm cpa cpl cvr roas roi conv(?:ersion)?_rate", "点击率 转化率")
OUTCOME = _any(
    "sales revenue profit units sold orders conversions? converted churn(?:ed)? rentals rented"
    " quantity qty signups purchased? purchases bookings basket cancell?ed attrition retained"
    " renewed outcome y obs_value",
    "销量 销售 利润 营收 订单 产量 发电量 转化 流失 成交",
)
# Beside a plainer result, these may as well be its causes.
PERHAPS_OUTCOME = _any("demand output power volume yield response target", "需求 功率")
OWN_SPEND = r"^(?:(?:total|amount|customer) )?spen(?:d|t|ding)$|^消费(?:金?额)?$"
EARLIER = _any(
    "prior previous prev past last baseline lag(?:ged)? pre before", "上期 去年 上月 历史"
)
OUTSIDE = _any("rivals? competitors? neighbou?rs? market", "竞品 对手")
GIVEN = _any(
    "temp temperature rain(?:fall)? snow(?:fall)? wind humidity weather holidays? hldy seasons?"
    " weekday weekend age sex gender race",
    "温度 气温 天气 降雨 节假日 季节 年龄 性别",
)
ENDING = _any(
    "churn(?:ed)? cancell?ed attrition exited left died dead death event arrest(?:ed)? failed"
    " failure default(?:ed)? relapsed? status",
    "流失 离职 死亡 违约",
)
TENURE = (
    r"^(?:duration|lifetime|futime|(?:surv(?:ival)? |follow ?up )?time|(?:day|week|month)s?)$"
    r"|^tenure\b|\b(?:days|weeks|months|years) (?:active|observed|subscribed|at company)$"
    r"|在网时长|工龄"
)
WEIGHT = r"^(?:(?:sampl\w*|survey|final|person) ?(?:weights?|wgt|wt)|weights|fnlwgt|wgt|pw)$|权重"
VARIABLE = _any("indicator series metric measure variable kpi", "指标 科目 项目")

STEP = (
    r"^(?:(?:fiscal|calendar|time) )?(?:year|yr|jahr|quarter|qtr|month|week|wk|day|period|wave|step"
    r"|t|time|date|timestamp)(?: (?:no|nr|nbr|num|number|id|index))?$"
    r"|^(?:年[份度]?|周|月份?|日期|时间)$"
)
CALENDAR = rf"{STEP}|^(?:hour|hr|day ?of ?\w+|w(?:ee)?k (?:in|of) .*)$"
DATE = _any("date datetime timestamp dt datum", "日期")
DURATION = r"^(?:time|t|时间)$"
NOT_THE_TIME = _any("birth birthday dob born updated? modified", "出生 生日 更新")

# These name what a column is only as its last word: store_size is no store.
_PEOPLE = "customer client user member employee patient student subscriber person respondent"
IDENTIFIER = r"\b(?:id|no|code|key|uuid|index|rownames|unnamed\W*\d*)$|^id\b|(?:编号|序号|代码|号)$"
ENTITY = (
    r"\b(?:store|shop|site|branch|outlet|state|region|geo|country|county|district|city|product|sku"
    rf"|item|brand|plant|unit|firm|company|school|account|subject|{_PEOPLE.replace(' ', '|')})"
    r"(?: ?(?:name|number|nbr|num|id))?$|(?:门店|地区|城市|产品|商品|客户)(?:名称)?$"
)
PERSON = (
    rf"\b(?:{_PEOPLE.replace(' ', '|')}|cust|emp|staff|buyer|donor)"
    r"(?: ?(?:id|no|name|number|nbr|num|code|key))?$|^name$|\b(?:first|last|full|sur) ?name$"
    r"|\b(?:e ?mail(?: address)?|(?:tele)?phone(?: number)?|mobile|ssn|passport)$"
    r"|姓名|手机号?$|电话$|邮箱|身份证|(?:客户|用户|员工|会员|患者|学生)(?:编号|号|id|名称?)?$"
)


def plain(name: str) -> str:
    """The name as words, without a unit in brackets."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.\-]", " ", name)
    return fold(re.sub(r"(?<=\S)\s*[(（\[].*[)）\]]\s*$", "", spaced))


def says(name: str, pattern: str) -> bool:
    return re.search(pattern, plain(name)) is not None


def place(name: str, pattern: str) -> int:
    """Where the name last says it, or -1. The last word is what a name is: 'ad revenue'."""
    return max((found.end() for found in re.finditer(pattern, plain(name))), default=-1)
