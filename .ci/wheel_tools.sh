#!/usr/bin/env bash
# For cibuildwheel on Linux: builds what the Vulkan backend links statically, into the prefix $1.
set -euo pipefail
release=vulkan-sdk-1.4.321.0
prefix=$1
cd "$(mktemp -d)"

install_from_source() {
  git clone --quiet --depth 1 --branch "$release" "https://github.com/KhronosGroup/$1"
  cmake -S "$1" -B "$1/build" -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib "${@:2}"
  cmake --build "$1/build" --parallel "$(nproc)"
  cmake --install "$1/build"
}

install_from_source Vulkan-Headers
install_from_source SPIRV-Headers
install_from_source SPIRV-Tools -DSPIRV-Headers_SOURCE_DIR="$PWD/SPIRV-Headers" \
  -DSPIRV_SKIP_EXECUTABLES=ON -DSPIRV_WERROR=OFF
install_from_source glslang -DENABLE_OPT=OFF -DENABLE_GLSLANG_BINARIES=OFF -DGLSLANG_TESTS=OFF
