#!/usr/bin/env bash
# Checks, tests, benchmarks and then trains on a CUDA machine: tools/gpu.sh [RUN_FOLDER] [MINUTES]
# Run it again with the same folder to resume. MINUTES is the whole run's budget; STAGES picks what to do,
# PRESET what to train, and DEVICE=cpu rehearses it all.
# Where the project cannot be installed, carry build/packages.tar.xz from tools/pack.sh along with the tree.
set -euo pipefail
cd "$(dirname "$0")/.."
run=${1:-runs/gpu} minutes=${2:-15} python=${PYTHON:-python} device=${DEVICE:-cuda}
preset=${PRESET:-paper} pack=build/packages.tar.xz
if [[ -f $pack ]]; then
  site=$PWD/build/packages-$(cksum <"$pack" | cut -d ' ' -f 1)
  if [[ ! -d $site ]]; then
    mkdir -p "$site.part"
    xz -dc -T0 "$pack" | tar -x -C "$site.part"
    ln -sfn ../../assets "$site.part/shred_assets"
    ln -sfn ../../scenarios "$site.part/shred_scenarios"
    mv "$site.part" "$site"
  fi
  export PYTHONPATH=$site:$PWD:$PWD/sim:$PWD/learn${PYTHONPATH:+:$PYTHONPATH}
fi
export PYTHONUNBUFFERED=1 CUDA_CACHE_MAXSIZE=${CUDA_CACHE_MAXSIZE:-2000000000} # room for every compiled kernel
tests=(tests/test_{dynamics,contacts,rewards,spawning,rules,environment,flows,what_ifs,paper_preset,learning,wosac}.py
  tests/test_{giving_way,stop_lines,following,manoeuvres,styles}.py
  --deselect tests/test_flows.py::test_every_output_has_each_agent_of_a_flow) # which needs SUMO
mkdir -p "$run"
for stage in ${STAGES:-doctor tests bench train}; do
  case $stage in
    doctor) "$python" -m shred_studio doctor --device "$device" ;;
    tests) SHRED_TEST_DEVICE=$device "$python" -m pytest -q "${tests[@]}" ;;
    bench) "$python" -m shred_studio bench --device "$device" --json | tee "$run/bench.json" ;;
    train) "$python" -m shred_studio train -o "$run" --preset "$preset" --device "$device" --minutes "$minutes" --resume ;;
    *) echo "unknown stage: $stage" >&2 && exit 2 ;;
  esac
done
