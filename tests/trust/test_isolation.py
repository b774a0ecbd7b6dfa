from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import shop
from tests.support.api import ok


def test_tenants_with_the_same_names_and_opposite_data_never_see_each_others_figures(operator):
    effects = shop.PRICE, -shop.PRICE
    tenants = [operator.new_tenant().load(table=shop.table(price_effect=one)) for one in effects]

    def ask(number):
        question = shop.question(method=("jacobian", "exact")[number // 2 % 2])
        return ok(tenants[number % 2].post(question, f"shared-{number // 2}"))["delta"]

    with ThreadPoolExecutor(16) as clients:
        assert list(clients.map(ask, range(400))) == pytest.approx(effects * 200, rel=0.05)
