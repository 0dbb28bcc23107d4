# Source this on Linux x86-64, after python-env.sh, to turn on the tests of WebGPU, CUDA, S3, Ray, Spark, Hub models and
# the report. It installs a software Vulkan driver, an S3 server, Spark and ONNX Runtime's CUDA build below
# target/, and Debian's Chromium, Java and iproute2 if they are missing.
services=$PWD/target/services
if [ ! -x "$services/conda/bin/weed" ]; then
    micromamba create --quiet --yes --prefix "$services/conda" --channel conda-forge \
        mesa-lavapipe libvulkan-loader seaweedfs
fi
if [ ! -d "$services/cuda/onnxruntime" ]; then
    "$GNER_PIPE_PYTHON" -m pip install --quiet --no-deps --no-compile --target "$services/cuda" onnxruntime-gpu==1.32.0
fi
if ! "$GNER_PIPE_PYTHON" -c 'import pyspark' 2> /dev/null; then
    "$GNER_PIPE_PYTHON" -m pip install --quiet --no-compile pyspark==4.3.0
fi
if ! command -v chromium > /dev/null || ! command -v ip > /dev/null || ! command -v java > /dev/null; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update --quiet --quiet
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends \
        chromium default-jre-headless fonts-dejavu-core iproute2 > /dev/null
fi
# Only the Vulkan loader goes on the library path, so that conda's libraries do not shadow the system's.
mkdir -p "$services/vulkan"
ln -sf "$services/conda/lib/libvulkan.so.1" "$services/vulkan/"

export LD_LIBRARY_PATH=$services/vulkan${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export VK_DRIVER_FILES=$services/conda/share/vulkan/icd.d/lvp_icd.x86_64.json
export ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1
export GNER_PIPE_TEST_WEBGPU=1
export GNER_PIPE_TEST_CUDA_RUNTIME=$services/cuda/onnxruntime/capi
GNER_PIPE_TEST_CHROMIUM=$(command -v chromium)
export GNER_PIPE_TEST_CHROMIUM
export GNER_PIPE_TEST_HUB=1
export GNER_PIPE_TEST_RAY=1
export GNER_PIPE_TEST_SPARK=1
export GNER_PIPE_TEST_WEED=$services/conda/bin/weed
