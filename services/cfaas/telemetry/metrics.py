"""Every metric. An attribute's values come from a short list in the code, never from a user."""

from collections.abc import Callable, Iterable

from opentelemetry.metrics import CallbackOptions, Observation, get_meter

_meter = get_meter("cfaas")

OBJECTIVE_SECONDS = 0.2
JOB_ENDINGS = ("done", "dropped", "interrupted", "refused", "failed")
# The objective must be an edge.
_REPLY_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 10]
_JOB_SECONDS = [1, 3, 10, 30, 100, 300, 1000, 3000]

request_seconds = _meter.create_histogram(
    "http.server.request.duration",
    "s",
    "Time to reply to a request.",
    explicit_bucket_boundaries_advisory=_REPLY_SECONDS,
)
answer_seconds = _meter.create_histogram(
    "cfaas.answer.duration",
    "s",
    "Time to a charged answer, by method.",
    explicit_bucket_boundaries_advisory=_REPLY_SECONDS,
)
job_seconds = _meter.create_histogram(
    "cfaas.job.duration",
    "s",
    "Time that an attempt at a job took, by how it ended.",
    explicit_bucket_boundaries_advisory=_JOB_SECONDS,
)
credits = _meter.create_counter("cfaas.credits", "{credit}", "Credits charged.")
warnings = _meter.create_counter("cfaas.warnings", "{warning}", "Warnings in answers, by code.")
refusals = _meter.create_counter("cfaas.refusals", "{request}", "Problem replies, by code.")
streamed_rows = _meter.create_counter("cfaas.streamed.rows", "{row}", "Streamed rows stored.")
alerts = _meter.create_counter("cfaas.alerts", "{alert}", "Alerts raised, by kind.")
compilations = _meter.create_counter(
    "cfaas.compilations", "{program}", "Programs that JAX compiled or read from its cache."
)

# Alerts read these three, because a counter can start at 0 and a histogram cannot.
questions = _meter.create_counter(
    "cfaas.questions", "{request}", "Questions that count towards the objective, by result."
)
answers = _meter.create_counter(
    "cfaas.answers", "{answer}", "Charged answers, by whether they were degraded."
)
job_attempts = _meter.create_counter(
    "cfaas.job.attempts", "{attempt}", "Attempts at jobs, by how they ended."
)


def start_at_zero() -> None:
    """Prometheus sees no increase in a series' first sample, and would miss the first failure."""
    for result in ("timely", "late", "failed"):
        questions.add(0, {"result": result})
    for degraded in ("true", "false"):
        answers.add(0, {"degraded": degraded})
    for ending in JOB_ENDINGS:
        job_attempts.add(0, {"ending": ending})


Reading = tuple[float, dict[str, str]]
Reader = Callable[[], Iterable[Reading]]


class Observed:
    """A metric that costs nothing until an exporter asks, in its own thread, for readings."""

    def __init__(self, name: str, unit: str, description: str, *, counts: bool = False) -> None:
        self._readers: list[Reader] = []
        if counts:
            _meter.create_observable_counter(name, [self._observe], unit, description)
        else:
            _meter.create_observable_gauge(name, [self._observe], unit, description)

    def read_from(self, reader: Reader) -> None:
        self._readers.append(reader)

    def _observe(self, _: CallbackOptions) -> list[Observation]:
        return [Observation(*reading) for read in self._readers for reading in read()]


queue_depth = Observed("cfaas.queue.depth", "{request}", "Work running or waiting in a Gateway.")
cache_lookups = Observed(
    "cfaas.cache.lookups", "{lookup}", "Looks in the model cache, by result.", counts=True
)
cache_size = Observed("cfaas.cache.size", "By", "Bytes of models that a replica holds.")
device_memory = Observed("cfaas.device.memory", "By", "An Estimator's device memory, by state.")
jobs = Observed("cfaas.jobs", "{job}", "Unfinished jobs. Each Gateway reports the same total.")
drifted_contexts = Observed("cfaas.drifted_contexts", "{context}", "Contexts with a drift warning.")
memory_contexts = Observed(
    "cfaas.memory.contexts", "{context}", "Contexts by each memory indicator's status."
)
memory_worst = Observed("cfaas.memory.worst", "", "Each memory indicator's worst value.")
model_checks = Observed(
    "cfaas.model.checks", "{check}", "Checks of the models that a Gateway holds, by status."
)
