"""The manual's way of reading new rows from PostgreSQL."""

import psycopg

from cfaas.client import Client
from tests.services.test_manual import ROOT, blocks
from tests.support import live


def test_new_rows_are_read_from_postgres_and_streamed(operator, site, postgres):
    tenant, url = operator.new_tenant(), postgres.new_database()
    tenant.load("sales", live.SPEC, live.csv(live.rows(0, live.DAYS)))
    with psycopg.connect(url) as connection:
        connection.execute(
            "CREATE TABLE sales (day date, store text, price numeric, temp real, units float8)"
        )
        rows = [tuple(row.values()) for row in live.rows(live.DAYS - 9, live.DAYS + 2)]
        connection.cursor().executemany("INSERT INTO sales VALUES (%s, %s, %s, %s, %s)", rows)
    (code,) = blocks(ROOT / "docs" / "live.md", "py")
    client = Client(site, tenant.key)
    exec(code, {"client": client, "DATABASE_URL": url})
    assert tenant.get("/v1/contexts/sales")["status"]["streamed_rows"] == 3 * len(live.STORES)
    assert client.alerts("sales") == []
