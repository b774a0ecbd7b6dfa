"""`cfaas follow`, against librdkafka's own mock cluster."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from cfaas.client import Client
from cfaas.client.kafka import Follower
from cfaas.errors import Unavailable
from tests.support import live
from tests.support.api import eventually


class Broker:
    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 1, "log_level": 3})
        (broker,) = self.producer.list_topics(timeout=30).brokers.values()
        self.settings = {"bootstrap.servers": f"{broker.host}:{broker.port}"}

    def write(self, values):
        for value in values:
            self.producer.produce("rows", value, partition=0)
        assert not self.producer.flush(30)

    def read(self, topic, count):
        consumer = Consumer(self.settings | {"group.id": "reader"})
        partitions = consumer.list_topics(topic, 30).topics[topic].partitions
        consumer.assign([TopicPartition(topic, at, 0) for at in partitions])
        found = consumer.consume(count, 60) + consumer.consume(1, 0.3)
        consumer.close()
        return found


def test_records_are_stored_once_through_a_crash_and_bad_ones_are_set_aside(operator, site):
    tenant, broker = live.loaded(operator.new_tenant()), Broker()
    rows = live.rows(live.DAYS, live.DAYS + 1) + live.rows(
        live.DAYS + 1, live.DAYS + 2, -30, "west"
    )
    values = [json.dumps(row, indent=1).encode() for row in rows]
    bad = [b"not json", json.dumps(rows[0] | {"day": "soon"}).encode()]
    broker.write(values[:4])

    class Dying(Client):
        def request(self, method, *arguments, **query):
            reply = super().request(method, *arguments, **query)
            if method == "POST":
                raise Unavailable("It died before its commit.")
            return reply

    def follower(kind):
        client = kind(site, tenant.key)
        timely = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300}
        return Follower(
            client, "live", "rows", broker.settings | timely, "bad", "alerts", said.append
        )

    said, stop = [], threading.Event()
    with pytest.raises(Unavailable, match="died"):
        follower(Dying).run()
    broker.write([*values[4:6], *bad, *values[6:]])
    with ThreadPoolExecutor() as threads:
        running = threads.submit(follower(Client).run, stop.is_set)
        eventually(lambda: running.done() or any("below" in line for line in said))
        stop.set()
        running.result()

    assert tenant.get("/v1/contexts/live")["status"]["streamed_rows"] == len(rows)
    rejected = broker.read("bad", 2)
    assert {message.value() for message in rejected} == set(bad)
    assert all(dict(message.headers())["cfaas-error"] for message in rejected)
    (alert,) = broker.read("alerts", 1)
    assert json.loads(alert.value()) == live.alerts(tenant)[0]
