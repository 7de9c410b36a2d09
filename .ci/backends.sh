# Part of .ci/run: what can be checked of each GPU backend without its hardware.

kernel_tests=(tests/lang tests/test_{gemm*,graphs,level?,primitives,raw_kernels,sort,sparse*}.py)
# These tools are slow, and every kernel is compiled anew, so they see fewer cases. An operation's
# instances differ little by type, so one type stands for the others.
export NAVATALA_TEST_EXAMPLES=8
other_types='(not lang and (float64 or int32 or int64))'

# These tools report a fault and carry on, so their logs must be read.
require_empty() {
  if [[ -n $(cat "$@") ]]; then
    head -n 60 "$@"
    exit 1
  fi
}

echo "== CUDA and HIP: the whole corpus"
build/python/tests/native/corpus_test sm_90 &
for_cuda=$!
with_rocm=(env)
if [[ -n $rocm ]]; then
  # conda-forge's ROCm needs a newer C++ library than Debian 12 has.
  with_rocm+=(ROCM_PATH="$rocm" LD_PRELOAD="$rocm/lib/libstdc++.so.6")
  "${with_rocm[@]}" build/python/tests/native/corpus_test gfx90a
  "${with_rocm[@]}" build/python/tests/native/corpus_test gfx942
fi
wait $for_cuda
"${with_rocm[@]}" NAVATALA_TEST_COMPILERS="cuda,vulkan${rocm:+,hip}" \
  python -m pytest tests/test_inspection.py

echo "== Vulkan: validation and synchronisation checks, at subgroups of 4, 8 and 16"
validate() {
  local log=$scratch/validation.$1
  mkdir "$log"
  cat >"$log/vk_layer_settings.txt" <<SETTINGS
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
khronos_validation.log_filename = $log/messages
khronos_validation.report_flags = error,warn
khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT,VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT
SETTINGS
  # One process, since each that starts would empty the log.
  LP_NATIVE_VECTOR_WIDTH=$1 VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation \
    VK_LAYER_SETTINGS_PATH=$log NAVATALA_TEST_BACKENDS=vulkan MESA_SHADER_CACHE_DISABLE=true \
    timeout 600 python -m pytest -p no:cacheprovider "${kernel_tests[@]}" tests/test_{batching,runtime}.py \
    -k "vulkan and not (second_process or $other_types)"
  require_empty "$log/messages"
}
validate 128 &
narrow=$!
validate 512
wait $narrow
validate 256 &
usual=$!

echo "== OpenCL: races and bad accesses, under Oclgrind"
mkdir "$scratch/oclgrind"
echo /usr/lib/oclgrind/liboclgrind-rt-icd.so >"$scratch/oclgrind/oclgrind.icd"
large='accuracy or long_sums or thousand or each_time or summed'
large+=' or (sparse_ and (power or across or arrow or chain))'
grind() {
  OCL_ICD_VENDORS=$scratch/oclgrind OCLGRIND_DATA_RACES=1 OCLGRIND_LOCAL_MEM_SIZE=49152 \
    OCLGRIND_LOG=$scratch/oclgrind/log NAVATALA_TEST_BACKENDS=opencl python -m pytest "$@" \
    -k "opencl and not (second_process or $large or $other_types)"
  require_empty "$scratch/oclgrind/log"
}
grind "${kernel_tests[@]:1}"
# Oclgrind cannot run what its own optimiser makes of a quotient beside its remainder.
OCLGRIND_BUILD_OPTIONS=-cl-opt-disable grind tests/lang
wait $usual

echo "== Metal: the host code against metal-cpp, and then all of it run over a stand-in"
navatala kernels export "$scratch/kernels"
tests/metal/check "$scratch/metal/mlx/include/metal_cpp" "$scratch/kernels"
CMAKE_ARGS="-DNAVATALA_GPU_USE_METAL=ON -DMETAL_CPP_INCLUDE_DIR=$PWD/tests/metal/standin" \
  pip install --quiet --no-build-isolation --no-deps --target "$scratch/standin" \
  -C build-dir=build/standin .
clang-tidy --quiet -p build/standin runtime/src/backends/metal/{device,pipeline}.cpp
CPATH=$PWD/tests/metal/standin PYTHONPATH=$scratch/standin NAVATALA_TEST_BACKENDS=metal \
  python -m pytest -n 2 -k "metal and not $other_types" "${kernel_tests[@]}" tests/test_{batching,runtime}.py
