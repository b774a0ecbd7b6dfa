"""Feeds a context from a Kafka topic. It runs beside the topic, so the server needs no password.

An offset is committed only after its row is durable. Before a batch is sent, its last offset and
a random token are noted in the commit's metadata. After a crash the same batch is then formed
again, and its idempotency key keeps it from being stored twice. Offsets that were reset have no
note, so their records are stored again.
"""

import hashlib
import json
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import Consumer, Message, Producer, TopicPartition

from cfaas.client.client import Client
from cfaas.client.connection import Lines, context_path
from cfaas.errors import CfaasError, InvalidInput, TooLarge, Unavailable

BATCH_ROWS, GATHER_SECONDS, FLUSH_SECONDS = 500, 0.2, 60
_NOT_THE_ROWS_FAULT = {"quota_exceeded", "idempotency_key_reused"}


@dataclass
class Follower:
    """`settings` are librdkafka's. Records that are refused go to the topic `rejects`."""

    client: Client
    context: str
    topic: str
    settings: Mapping[str, Any]
    rejects: str
    alerts: str | None = None
    report: Callable[[str], None] = print
    _held: dict[int, list[Message]] = field(default_factory=lambda: defaultdict(list))
    _begun: dict[int, tuple[int, str]] = field(default_factory=dict)
    """By partition: the last offset and the token of a batch that may have been sent."""
    _alert: str | None = None
    """The last one that was passed on."""

    def run(self, should_stop: Callable[[], bool] = bool) -> None:
        shared = {name: its for name, its in self.settings.items() if name != "group.id"}
        own = {"group.id": f"cfaas-{self.context}", "auto.offset.reset": "earliest"}
        self._producer = Producer({"enable.idempotence": True, **shared})
        self._failures: list[object] = []
        latest = self.client.request("GET", self._path("alerts"), newest=True, limit=1)["items"]
        self._alert = latest[0]["id"] if latest else None
        with closing(Consumer(own | {**self.settings, "enable.auto.commit": False})) as consumer:
            consumer.subscribe([self.topic], on_assign=self._resume, on_revoke=self._release)
            while not should_stop():
                for message in consumer.consume(BATCH_ROWS, GATHER_SECONDS):
                    if error := message.error():
                        raise Unavailable(f"Kafka says: {error.str()}", code="kafka")
                    self._held[message.partition() or 0].append(message)
                for partition in list(self._held):
                    self._deliver(consumer, partition)
                self._pass_on_alerts()

    def _resume(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        notes = {
            its.partition: json.loads(its.metadata or "")
            for its in consumer.committed(partitions)
            if (its.metadata or "").startswith('{"cfaas"')
        }
        self._begun |= {at: tuple(its["batch"]) for at, its in notes.items() if its["batch"]}
        if notes:
            self._alert = max(its["alert"] or "" for its in notes.values()) or None

    def _release(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        for its in partitions:
            self._held.pop(its.partition, None)
            self._begun.pop(its.partition, None)

    def _deliver(self, consumer: Consumer, partition: int) -> None:
        held = self._held[partition]
        end, token = self._begun.get(partition, (last := _offset(held[-1]), uuid.uuid4().hex))
        if last < end:
            return
        if batch := [message for message in held if _offset(message) <= end]:
            self._commit(consumer, partition, _offset(batch[0]), (end, token))
            self._send([(one, line) for one in batch if (line := self._line(one))], token)
            self._flush()
            self._commit(consumer, partition, end + 1, None)
        self._begun.pop(partition, None)
        if not (rest := held[len(batch) :]):
            del self._held[partition]
        held[:] = rest

    def _commit(
        self, consumer: Consumer, partition: int, offset: int, batch: tuple[int, str] | None
    ) -> None:
        note = json.dumps({"cfaas": 1, "batch": batch, "alert": self._alert})
        consumer.commit(
            offsets=[TopicPartition(self.topic, partition, offset, note)], asynchronous=False
        )

    def _line(self, message: Message) -> bytes | None:
        try:
            record = json.loads(message.value() or b"")
        except ValueError:
            record = None
        if not (record and isinstance(record, dict)):
            self._reject(message, "It is not a JSON object with at least one field.")
            return None
        return json.dumps(record).encode() + b"\n"

    def _send(self, rows: Sequence[tuple[Message, bytes]], token: str) -> None:
        """A refused batch is halved until the records at fault stand alone."""
        if not rows:
            return None
        first, body = rows[0][0], b"".join(line for _, line in rows)
        place = f"{token} {first.offset()} ".encode()
        try:
            sent = Lines(body, hashlib.sha256(place + body).hexdigest())
            self.client.request("POST", self._path("stream"), sent)
        except (InvalidInput, TooLarge) as refusal:
            if refusal.code in _NOT_THE_ROWS_FAULT:
                raise
            if len(rows) == 1:
                return self._reject(first, refusal.detail)
            self._send(rows[: len(rows) // 2], token)
            self._send(rows[len(rows) // 2 :], token)

    def _reject(self, message: Message, why: str) -> None:
        place = f"{self.topic}/{message.partition()}/{message.offset()}"
        headers = {"cfaas-source": place, "cfaas-error": why}
        self._produce(self.rejects, message.value(), message.key(), headers)
        self.report(f"{place} was set aside in {self.rejects}. {why}")

    def _pass_on_alerts(self) -> None:
        for alert in list(self.client.items(self._path("alerts"), after=self._alert)):
            if self.alerts:
                self._produce(self.alerts, json.dumps(alert).encode(), alert["id"].encode(), {})
                self._flush()
            self.report(alert["summary"])
            self._alert = alert["id"]

    def _produce(
        self, topic: str, value: bytes | None, key: bytes | None, headers: dict[str, Any]
    ) -> None:
        def note(error: object, _: Message) -> None:
            if error:
                self._failures.append(error)

        self._producer.produce(topic, value, key, headers=headers, on_delivery=note)

    def _flush(self) -> None:
        if self._producer.flush(FLUSH_SECONDS) or self._failures:
            cause = self._failures[0] if self._failures else "no reply"
            raise CfaasError(f"Kafka did not take a record ({cause}).", code="kafka")

    def _path(self, route: str) -> str:
        return context_path(self.context, route)


def _offset(message: Message) -> int:
    return message.offset() or 0
