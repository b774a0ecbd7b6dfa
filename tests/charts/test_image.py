"""What the Dockerfile promises, short of building it."""

import re
from importlib.metadata import requires

from tests.support.chart import ROOT

DOCKERFILE = (ROOT / "Dockerfile").read_text()


def pins(name):
    """The first is for the image's Python, where a package has two."""
    found = re.findall(r"^([\w-]+)==(\S+)", (ROOT / name).read_text(), re.MULTILINE)
    return dict(reversed(found))


def test_the_cuda_image_finds_the_driver_where_gkes_device_plugin_mounts_it():
    (stage,) = [part for part in DOCKERFILE.split("\nFROM ") if part.startswith("base AS cuda\n")]
    assert re.search(r"^ENV .*\bLD_LIBRARY_PATH=/usr/local/nvidia/lib64$", stage, re.MULTILINE)


def test_the_cuda_wheels_are_locked_and_belong_to_the_locked_jax():
    cuda, jaxlib = pins("requirements-cuda.lock"), pins("requirements.lock")["jaxlib"]
    assert any(need.startswith("jax-cuda12-plugin") for need in requires("jax"))
    assert cuda["jax-cuda12-plugin"] == cuda["jax-cuda12-pjrt"] == jaxlib
    assert {"nvidia-cuda-runtime-cu12", "nvidia-cublas-cu12", "nvidia-cudnn-cu12"} <= set(cuda)
    for install in re.findall("uv pip install.*", DOCKERFILE):
        assert "--no-deps" in install or "--constraints requirements.lock" in install


def test_all_that_it_copies_is_in_the_build_context():
    kept = re.findall("^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copied = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE)
    assert set(" ".join(copied).split()) == set(kept)
