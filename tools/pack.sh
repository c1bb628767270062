#!/usr/bin/env bash
# Packs what tools/gpu.sh needs on an x86-64 Linux machine that can install nothing: tools/pack.sh [ITS_PYTHON_VERSION]
# That machine needs PyTorch and NumPy alone. The versions packed are those installed here.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python} pack=build/packages.tar.xz
packages=(
  taichi colorama dill
  cloudpickle contourpy google-crc32c msgspec protobuf psutil pyyaml ruamel.yaml safetensors scipy shapely tensorboard
  typer annotated-doc annotated-types pydantic pydantic-core shellingham typing-extensions typing-inspection
  rich markdown-it-py mdurl pygments platformdirs
  aggdraw pillow gymnasium farama-notifications pettingzoo
  pytest hypothesis iniconfig packaging pluggy sortedcontainers xmlschema elementpath
)
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
pinned=$("$python" -c 'import sys; from importlib.metadata import version
for name in sys.argv[1:]: print(f"{name}=={version(name)}")' "${packages[@]}")
"$python" -m pip install --quiet --no-deps --no-compile --only-binary :all: --python-version "${1:-3.12}" \
  --platform=manylinux{2014,_2_27,_2_28}_x86_64 --target "$site" --requirement <(echo "$pinned")
# What is never loaded there is left out, so that the pack and the tree fit in 64 MiB.
rm -r "$site"/{taichi/{_lib/c_api,examples},tensorboard/{webfiles.zip,plugins/projector},pettingzoo/{butterfly,classic}}
rm -r "$site"/{scipy/{io,odr},PIL/_avif*,pillow.libs/libavif*}
find "$site/scipy" "$site/shapely" -name tests -prune -exec rm -r {} +
strip "$site"/taichi/_lib/core/*.so
mkdir "$site/shred_studio.dist-info" # for its version
"$python" -m pip show shred-studio | grep -E '^(Name|Version):' >"$site/shred_studio.dist-info/METADATA"
mkdir -p build
tar -c -C "$site" . | xz -T1 --x86 --lzma2=preset=8 >"$pack.part"
mv "$pack.part" "$pack"
du -h "$pack"
