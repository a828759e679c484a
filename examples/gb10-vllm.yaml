# vLLM from NVIDIA's container on a GB10 (arm64, 128 GB of unified memory), such as a DGX Spark.
# It needs Docker or Podman with the NVIDIA Container Toolkit. This plan has not run on a GB10 yet.
engine: vllm
engine_name: NVIDIA NGC vLLM
image: nvcr.io/nvidia/vllm:26.09-py3 # vLLM 0.29; the record holds its digest
model: nvidia/Qwen3.6-35B-A3B-NVFP4
budget: 10h # the ladder may take longer; the same command goes on the next night
set:
  slots: 64 # the ladder's most users, so that no cell needs a restart for them
  context: 262144
  # The GPU's memory is the system's. vLLM's own 92% leaves it almost none, and adaptation may add 15 to this.
  memory_percent: 70
  args: [--reasoning-parser, qwen3]
