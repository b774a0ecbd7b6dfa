"""A private Ray inside this process's tree, which touches no network but the user's port."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from io import StringIO
from pathlib import Path
from threading import Thread

import psutil

from cfaas import telemetry
from cfaas.errors import CfaasError, Unavailable
from cfaas.runtime.storage import open_store
from cfaas.serving import SERVE_LOGGING
from cfaas.serving.devices import require_gpus
from cfaas.serving.listening import Address, reserved
from cfaas.serving.reaper import reaped
from cfaas.settings import Settings, use_compile_cache

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_worker_niceness": "0",
    "RAY_AUTH_MODE": "token",
    # Replicas' JSON lines reach standard error whole, and each of them.
    "RAY_DISABLE_WORKER_LOG_PREFIX": "1",
    "RAY_DEDUP_LOGS": "0",
    # The parts of RAY_SERVE_THROUGHPUT_OPTIMIZED that speed a call to an Estimator.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
}
# A busy machine outlasts Ray's own limits. The operator's values win.
_PATIENT = {
    "RAY_raylet_start_wait_time_s": "60",
    "RAY_gcs_server_port_wait_time_s": "120",
    "RAY_agent_register_timeout_ms": "120000",
}
START_ATTEMPTS = 3
"""No setting raises the 15 s after which a raylet gives up on its agent, and ends."""
_LONGEST_TEMP_PATH = 22
"""Ray's socket paths add about 80 characters, and may have 107."""


@contextmanager
def embedded(settings: Settings) -> Iterator[str]:
    """Run the service, and give its URL. On leaving, or at SIGTERM, every child process ends.

    `settings` must be prepared, and Ray not yet imported: it reads its environment just once.
    """
    for signal_name in ("traces", "metrics"):
        telemetry.exporters(signal_name)  # A bad setting is one line now, not a replica's crash.
    temp = tempfile.gettempdir()
    temp = temp if len(temp) <= _LONGEST_TEMP_PATH else "/tmp"
    os.umask(0o077)  # For every child process too.
    _exit_on_signals()
    with (
        reserved(settings.host, settings.port) as address,
        tempfile.TemporaryDirectory(prefix="cf-", dir=temp, ignore_cleanup_errors=True) as scratch,
        reaped(scratch),
    ):
        with closing(open_store(settings)) as store:
            store.migrate()
        use_compile_cache(settings.data_dir / "compiled")
        _quieten(Path(scratch))
        serving = False
        try:
            with _plainly():
                _start(settings, address, scratch)
            serving = True
            yield address.url
        finally:
            _stop(drain=serving)


def _quieten(home: Path) -> None:
    # Without this file in its home, Ray probes cloud metadata addresses.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    os.environ.update(
        _QUIET,
        PYTHONUSERBASE=site.getuserbase(),
        HOME=str(home),
        RAY_AUTH_TOKEN=secrets.token_hex(32),
    )
    for name, value in _PATIENT.items():
        os.environ.setdefault(name, value)
    # Serve calls deprecated parts of Ray.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:This API is deprecated")


@contextmanager
def _plainly() -> Iterator[None]:
    """Ray reports a slow start in exceptions of many kinds, `Exception` itself among them."""
    try:
        yield
    except CfaasError:
        raise
    except Exception as fault:
        cause = (str(fault).strip().splitlines() or [type(fault).__name__])[-1]
        raise Unavailable(
            "Ray did not start. The machine may be too busy, or short of memory; try again when"
            f" it is quieter. Ray said: {cause}"
        ) from None


def _start(settings: Settings, address: Address, scratch: str) -> None:
    import ray
    from ray import serve

    # It takes as long to import as Ray does to start.
    Thread(target=import_module, args=["cfaas.serving.deployments"], daemon=True).start()
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    _start_node(settings, scratch)
    _exit_on_signals()  # Ray has installed a handler of its own.
    require_gpus(settings, ray.cluster_resources().get("GPU", 0))
    serve.start(proxy_location="Disabled", logging_config=SERVE_LOGGING)
    from cfaas.serving.deployments import application

    serve.run(
        application(lambda: settings, address),
        name="cfaas",
        route_prefix=None,
        logging_config=SERVE_LOGGING,
    )


def _start_node(settings: Settings, scratch: str) -> None:
    import ray

    ours = _children()
    for attempt in range(1, START_ATTEMPTS + 1):
        try:
            ray.init(
                address="local",
                _node_ip_address="127.0.0.1",
                include_dashboard=False,
                num_gpus=None if settings.estimator_gpus else 0,
                resources={"TPU": 0},
                object_store_memory=256 * 2**20,  # Tables and models travel through the store.
                _temp_dir=f"{scratch}/r",  # Ray opens it to all, so it lies in a closed folder.
                logging_level=logging.ERROR,
            )
        except Exception:
            if attempt == START_ATTEMPTS:
                raise
            print("Ray is slow to start. Trying again.", file=sys.stderr, flush=True)
            ray.shutdown()
            _end(_children() - ours)
        else:
            return


def _stop(*, drain: bool) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    # Listed first, because a process whose parent has ended is no longer found among ours.
    children = _children()
    try:
        import ray
        from ray import serve

        # Ray reports the end of its own controller as a failure.
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            if drain:
                # Gateways finish their requests and hand back their jobs.
                serve.shutdown()  # type: ignore[no-untyped-call]
                children.update(_children())
            ray.shutdown()
    finally:
        _end(children)


def _children() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def _end(children: set[psutil.Process]) -> None:
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    psutil.wait_procs(children, timeout=3)


def _exit_on_signals() -> None:
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *_: sys.exit(0))
