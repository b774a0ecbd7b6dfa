# docker build --target cpu  -t cfaas:0.1.0 .
# docker build --target cuda -t cfaas:0.1.0-cuda .

ARG BASE=python:3.11-slim-bookworm

FROM $BASE AS packages
RUN python -m venv /opt/cfaas && pip install --no-cache-dir uv
ENV VIRTUAL_ENV=/opt/cfaas UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
# The lock as a constraint gives its versions without its development tools.
RUN uv pip install --requirements pyproject.toml --constraints requirements.lock
COPY budget budget
COPY compute compute
COPY tenants tenants
COPY services services
RUN uv pip install --no-deps .

FROM packages AS cuda-packages
# CUDA's libraries come as wheels, so the node needs only NVIDIA's driver.
COPY requirements-cuda.lock ./
RUN uv pip install --no-deps --requirements requirements-cuda.lock && uv pip check

FROM $BASE AS base
# KubeRay's probes run wget. Without the file in its home, Ray probes cloud metadata addresses.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home cfaas \
    && echo '{}' > /home/cfaas/ray_bootstrap_config.yaml \
    && echo 'export PATH="/opt/cfaas/bin:$PATH"' > /etc/profile.d/cfaas.sh
ENV PATH=/opt/cfaas/bin:$PATH RAY_USAGE_STATS_ENABLED=0
USER 10001
WORKDIR /home/cfaas
EXPOSE 8000
CMD ["cfaas", "serve", "--host", "0.0.0.0"]

FROM base AS cuda
# GKE mounts the driver's libraries there, and tells the loader nothing.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
COPY --from=cuda-packages /opt/cfaas /opt/cfaas

FROM base AS cpu
COPY --from=packages /opt/cfaas /opt/cfaas
