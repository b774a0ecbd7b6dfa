# Variables that every node of a cluster needs, with or without this chart.

# Requests go from HAProxy straight to a Gateway. Serve's Python proxy costs more than an answer.
RAY_SERVE_ENABLE_HA_PROXY: "1"
RAY_SERVE_THROUGHPUT_OPTIMIZED: "1"
# Serve's Uvicorn would believe X-Forwarded-For from loopback. CFAAS_TRUSTED_PROXIES alone decides.
FORWARDED_ALLOW_IPS: ""
# Replicas' JSON logs reach the container's output, and not a file inside it.
RAY_LOG_TO_STDERR: "1"
RAY_BACKEND_LOG_LEVEL: warning
RAY_LOGGER_LEVEL: warning
RAY_USAGE_STATS_ENABLED: "0"
RAY_ENABLE_UV_RUN_RUNTIME_ENV: "0"
RAY_worker_niceness: "0"
JAX_COMPILATION_CACHE_DIR: /tmp/compiled
JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS: "0"
JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES: "-1"
