"""Named leases, by which replicas take turns. A dead replica's lease lapses."""

import time

from sqlalchemy import delete, insert, or_, select, update
from sqlalchemy.exc import IntegrityError

from cfaas_tenants.database import Database
from cfaas_tenants.schema import leases


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def hold(self, name: str, holder: str, seconds: float) -> bool:
        """Take or renew the lease, until `seconds` from now. False if another holds it."""
        now = time.time()
        free = or_(leases.c.holder == holder, leases.c.until <= now)
        with self._database.read() as connection:
            if connection.scalar(select(leases.c.name).filter_by(name=name).where(~free)):
                return False
        held = {"holder": holder, "until": now + seconds}
        try:
            with self._database.write(flush=False) as connection:
                renew = update(leases).filter_by(name=name).where(free).values(held)
                if not connection.execute(renew).rowcount:
                    connection.execute(insert(leases).values(name=name, **held))
        except IntegrityError:
            return False
        return True

    def release(self, name: str, holder: str) -> None:
        with self._database.write(flush=False) as connection:
            connection.execute(delete(leases).filter_by(name=name, holder=holder))
