"""What a spec may know beyond its table: trials' results, and rivals."""

import re
from typing import Annotated, Literal

from pydantic import Field, model_validator

from cfaas.messages import say
from cfaas.schemas.common import Document, Name, Number, When, Where, Window
from cfaas.schemas.question import Intervention

MOST_RIVALS = 500

Direction = Literal["up", "down"]
_PRODUCTS = re.compile(
    r"(?<![a-z])(?:product|sku|item|brand|upc|article)|产品|商品|品牌", re.IGNORECASE
)


def names_products(column: str) -> bool:
    return bool(_PRODUCTS.search(column))


class Rivals(Document):
    """The levers of the others, at the same time and place, are causes too."""

    across: Name = Field(description="An entity column, such as the product.")
    levers: Annotated[list[Name], Field(min_length=1, max_length=8)]


class Experiment(Document):
    """A question, and the answer that a trial measured."""

    outcome: Name
    intervention: Annotated[Intervention, Field(min_length=1)]
    versus: Intervention | None = None
    where: Where | None = None
    window: Window | None = None
    when: When | None = None
    aggregate: Literal["mean", "sum"] | None = None
    delta: Number
    interval: tuple[Number, Number] = Field(description="The 95% interval of `delta`.")

    @property
    def levers(self) -> set[str]:
        return {*self.intervention, *(self.versus or ())}

    @model_validator(mode="after")
    def _holds_its_delta(self) -> "Experiment":
        low, high = self.interval
        if not (low <= self.delta <= high and low < high):
            raise ValueError(
                say("An experiment's 'interval' must have a width, and hold its 'delta'.")
            )
        return self
