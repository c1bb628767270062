#!/usr/bin/env bash
# Checks, tests, benchmarks and then trains on a CUDA machine: tools/gpu.sh [RUN_FOLDER] [MINUTES]
# Run it again with the same folder to resume. MINUTES is the whole run's budget; STAGES picks what to do.
set -euo pipefail
cd "$(dirname "$0")/.."
run=${1:-runs/gpu} minutes=${2:-30} python=${PYTHON:-python}
mkdir -p "$run"
for stage in ${STAGES:-doctor tests bench train}; do
  case $stage in
    doctor) "$python" -m shred_studio doctor --device cuda ;;
    tests) SHRED_TEST_DEVICE=cuda "$python" -m pytest -q tests/test_{dynamics,contacts,rewards,spawning,rules,environment,flows,what_ifs,paper_preset,learning,wosac}.py ;;
    bench) "$python" -m shred_studio bench --device cuda --json | tee "$run/bench.json" ;;
    train) "$python" -m shred_studio train -o "$run" --device cuda --minutes "$minutes" --resume ;;
    *) echo "unknown stage: $stage" >&2 && exit 2 ;;
  esac
done
