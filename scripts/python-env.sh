# Sourced by the other scripts: points GNER_PIPE_PYTHON at a Python with the development packages.
# If it is set already, that Python is used as it is.
if [ -z "${GNER_PIPE_PYTHON:-}" ]; then
    environment=$PWD/target/python
    if ! cmp -s python/requirements-dev.txt "$environment/installed.txt"; then
        echo "installing python/requirements-dev.txt into $environment" >&2
        python3 -m venv "$environment"
        "$environment/bin/python" -m pip install --quiet --no-compile -r python/requirements-dev.txt
        cp python/requirements-dev.txt "$environment/installed.txt"
    fi
    export GNER_PIPE_PYTHON=$environment/bin/python
fi
export HF_HUB_DISABLE_TELEMETRY=1 ORT_DISABLE_TELEMETRY=1 RAY_USAGE_STATS_ENABLED=0
# The tests import PyTorch a dozen times, which takes three times as long without bytecode.
unset PYTHONDONTWRITEBYTECODE
