# Part of .ci/run: software devices, and the vendors' headers and compilers. None needs a GPU.

packages=(g++ clang make ccache unzip libopenblas0-pthread pocl-opencl-icd ocl-icd-opencl-dev oclgrind
  libvulkan-dev glslang-dev spirv-tools mesa-vulkan-drivers vulkan-validationlayers)
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${packages[@]}" >/dev/null
make .venv/tools

pip install --quiet --no-deps 'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*' \
  'nvidia-cuda-crt==13.0.*' 'nvidia-cuda-cccl==13.0.*' 'nvidia-cublas==13.0.*' 'nvidia-cuda-nvcc==13.0.*'
nvidia=$(python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/nvidia/cu13
export nvidia LD_LIBRARY_PATH="$nvidia/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

# Debian 12 lacks rocBLAS, so AMD's headers are unpacked from Debian 13, by this machine's mirror.
amd=$scratch/amd
mkdir -p "$amd/lists/partial"
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$amd/list"
trixie=(-qq -o Dir::Etc::SourceList="$amd/list" -o Dir::Etc::SourceParts=/dev/null
  -o Dir::State::Lists="$amd/lists" -o Dir::Cache="$amd" -o APT::Sandbox::User=root)
apt-get "${trixie[@]}" update
(cd "$amd" && apt-get "${trixie[@]}" download {libamdhip64,libamd-comgr,librocblas}-dev/trixie)
for package in "$amd"/*.deb; do dpkg -x "$package" "$amd"; done

# conda-forge has hipRTC for x86-64 alone.
rocm=
if [[ $(uname -m) == x86_64 ]]; then
  rocm=$scratch/rocm
  micromamba create --quiet --yes --prefix "$rocm" --channel conda-forge hip-runtime-amd=6.3.3
fi

pip download --quiet --no-deps --only-binary :all: --platform macosx_14_0_arm64 \
  --dest "$scratch/metal" 'mlx-metal==0.32.*'
unzip -q "$scratch"/metal/*.whl 'mlx/include/metal_cpp/*' -d "$scratch/metal"

export CMAKE_ARGS="-DNAVATALA_GPU_VENDOR_HEADERS=$nvidia/include:$amd/usr/include"
