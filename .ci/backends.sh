#!/usr/bin/env bash
# Part of .ci/run: what can be checked of each GPU backend without its hardware, and of the C
# library with none. It runs the one function that its arguments name.
set -euo pipefail

kernel_tests=(tests/lang tests/cfd tests/test_{amg,gemm*,graphs,krylov,level?,primitives,raw_kernels,sort,sparse*}.py
  tests/compat/test_{dataframe,degrees,metrics}.py)
# The estimators' kernels that share memory within a group, and then a case of most of the others.
tile_tests=(tests/ml/test_clustering.py::test_weighted_lloyd_steps_are_scikit_learns
  tests/ml/test_neighbours.py::test_a_tie_goes_to_the_first_point
  tests/ml/test_svm.py::test_a_fit_that_runs_out_of_steps_says_so
  tests/ml/test_trees.py::test_a_cut_is_sharper_than_a_bin)
estimator_tests=("${tile_tests[@]}" tests/ml/test_clustering.py::test_dbscan_with_weights
  tests/ml/test_linear.py::test_{regressors_on_bundled_data,logistic_options}
  tests/ml/test_umap.py::test_three_distant_blobs_stay_apart
  tests/ml/test_svm.py::test_weights_are_libsvms
  tests/ml/test_arima.py::test_the_likelihood_and_forecasts_are_those_of_the_gaussian
  tests/ml/test_explainers.py::test_our_models_get_the_values_of_the_definition)
# A case of each tensor kernel, on the backend that is named.
tensor_tests() {
  printf "tests/tensor/test_%s[$1-%s]\n" \
    moves.py::test_a_permutation_moves_each_element float32 \
    moves.py::test_elementwise_broadcasts_and_permutes float32 \
    reduce.py::test_any_axes_in_any_layout bfloat16 \
    reduce.py::test_no_term_is_lost_or_repeated float32 \
    contract.py::test_einsum_is_numpys float32 \
    contract.py::test_each_tile_of_our_kernel float32-1 \
    networks.py::test_softmax_of_long_lines float32 \
    networks.py::test_attention_over_many_blocks float32-2-True
}
# These tools are slow, and every kernel is compiled anew, so they see fewer cases. An operation's
# instances differ little by type, so one type stands for the others.
export NAVATALA_TEST_EXAMPLES=8 NAVATALA_TEST_KERNELS=4
other_types='(not lang and (float64 or int32 or int64))'
# A solve is thousands of launches, so a few cases stand for the solvers too.
most_solves='((test_amg or test_krylov) and not (ilu0_is or smoothed_aggregation-chebyshev'
most_solves+=' or classical-gauss_seidel or (each_method and chebyshev)))'
most_solves+=' or (cfd and not (backends_agree or linear_field))'
long='long_row_of_a or long_sums or fill_a_gpu or overflowing or accuracy'
left_out="second_process or $other_types or $most_solves"
work=$(mktemp -d -p "$scratch")
pytest=(python -m pytest -p no:cacheprovider --basetemp "$work/pytest")

with_rocm=(env)
if [[ -n $rocm ]]; then
  # conda-forge's ROCm needs a newer C++ library than Debian 12 has.
  with_rocm+=(ROCM_PATH="$rocm" LD_PRELOAD="$rocm/lib/libstdc++.so.6")
fi

# These tools report a fault and carry on, so their logs must be read.
require_empty() {
  if [[ ! -f $1 || -s $1 ]]; then
    head -n 60 "$1"
    exit 1
  fi
}

# Beside build/python and built as it is, a folder finds most of its objects in ccache.
reuse_translations() {
  mkdir -p "$1"
  cp -r build/python/translations "$1"
}

# PoCL takes seconds to compile a kernel, and half that unoptimised. One process compiles each once.
pocl() {
  export NAVATALA_TEST_BACKENDS=opencl POCL_MAX_PTHREAD_COUNT=1
  ctest --test-dir build/python --output-on-failure -R c_abi_test
  # These run a few kernels for long.
  "${pytest[@]}" -k opencl tests/test_process.py
  export POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable
  local repeats='(not lang and (uint32 or int64)) or test_bench or test_process'
  repeats+=' or operands1 or operands2'
  repeats+=' or ((test_gemm or test_level or test_primitives or test_sort or ml) and float64)'
  repeats+=' or ((test_amg or test_krylov) and float32)'
  "${pytest[@]}" -k "opencl and not ($repeats)" tests/{lang,cfd,compat,test_*.py} "${estimator_tests[@]}" \
    $(tensor_tests opencl)
}

# Every kernel, through NVRTC or hipRTC.
corpus() {
  [[ $1 != sm_* ]] || with_rocm=(env)
  "${with_rocm[@]}" build/python/tests/native/corpus_test "$1"
}

# Hopper's kernels are PTX already. The three backends' differ only in their parameters.
ptx() {
  navatala kernels show native.gemm_hopper --backend opencl | csplit --quiet --elide-empty-files \
    --prefix "$work/ptx" - '/^\/\/ gemm_hopper/' '{*}'
  for file in "$work"/ptx*; do
    "$nvidia/bin/ptxas" --warning-as-error -arch sm_90a "$file" -o "$work/cubin"
  done
}

docs() {
  python tools/docblocks.py
}

selftest() {
  LP_NUM_THREADS=0 navatala selftest --backend vulkan --json "$work/report.json"
}

packages() {
  .ci/packages.sh wheel
}

inspection() {
  "${with_rocm[@]}" NAVATALA_TEST_COMPILERS="cuda,vulkan${rocm:+,hip}" \
    "${pytest[@]}" tests/test_inspection.py
}

# Runs these tests with subgroups of the first argument's width. One of GEMM's four pairs of layouts
# stands for the rest.
at_width() {
  LP_NATIVE_VECTOR_WIDTH=$((32 * $1)) MESA_SHADER_CACHE_DISABLE=true NAVATALA_TEST_BACKENDS=vulkan \
    timeout 600 "${pytest[@]}" "${@:2}" \
    -k "vulkan and not ($left_out or $long or operands0 or operands2 or operands3)"
}

vulkan_wide() {
  at_width 16 tests/lang/test_groups.py tests/test_{level1,primitives,sort}.py
}

# A subgroup runs in step, so the narrowest hides the fewest missing barriers.
vulkan_validation() {
  cat >"$work/vk_layer_settings.txt" <<SETTINGS
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
khronos_validation.log_filename = $work/messages
khronos_validation.report_flags = error,warn
khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT,VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT
SETTINGS
  # One process, since each that starts would empty the log. Thousands of live arrays take the
  # layers minutes.
  VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LAYER_SETTINGS_PATH=$work \
    at_width 4 "${kernel_tests[@]}" tests/test_{batching,runtime}.py $(tensor_tests vulkan) \
    --deselect tests/test_batching.py::test_more_small_arrays_than_a_driver_may_allocate
  require_empty "$work/messages"
}

# Races and bad accesses.
oclgrind() {
  local large='accuracy or long_sums or thousand or each_time or summed or each_method'
  large+=' or (sparse_ and (power or across or arrow or chain)) or power_iteration'
  # One direction stands for the other.
  large+=' or ((test_sort or triangular) and True)'
  large+=' or (test_structure and medium) or (triangular and dense) or 700-3-131'
  echo /usr/lib/oclgrind/liboclgrind-rt-icd.so >"$work/oclgrind.icd"
  OCL_ICD_VENDORS=$work OCLGRIND_DATA_RACES=1 OCLGRIND_LOCAL_MEM_SIZE=49152 \
    OCLGRIND_LOG=$work/messages NAVATALA_TEST_BACKENDS=opencl "${pytest[@]}" "$@" \
    -k "opencl and not ($left_out or $large)"
  require_empty "$work/messages"
}

oclgrind_operations() {
  oclgrind "${kernel_tests[@]:1}" "${tile_tests[@]}" $(tensor_tests opencl)
}

# Oclgrind cannot run what its own optimiser makes of a quotient beside its remainder.
oclgrind_language() {
  OCLGRIND_BUILD_OPTIONS=-cl-opt-disable oclgrind tests/lang
}

# The host code against metal-cpp, and then all of it run over a stand-in.
metal() {
  navatala kernels export "$work/kernels"
  tests/metal/check "$scratch/metal/mlx/include/metal_cpp" "$work/kernels"
  reuse_translations build/standin
  CMAKE_ARGS="-DNAVATALA_GPU_USE_METAL=ON -DMETAL_CPP_INCLUDE_DIR=$PWD/tests/metal/standin" \
    pip install --quiet --no-build-isolation --no-deps --target "$work/standin" \
    -C build-dir=build/standin .
  clang-tidy --quiet -p build/standin runtime/src/backends/metal/{device,pipeline}.cpp
  CPATH=$PWD/tests/metal/standin PYTHONPATH=$work/standin NAVATALA_TEST_BACKENDS=metal \
    "${pytest[@]}" -k "metal and not ($other_types or $most_solves or ($long) and not lang)" \
    "${kernel_tests[@]}" "${estimator_tests[@]}" tests/test_{batching,runtime}.py \
    $(tensor_tests metal)
}

# By itself, with no GPU backend, and then as CMake installs it.
c_library() {
  reuse_translations build/native
  cmake -S . -B build/native -G Ninja -DNAVATALA_GPU_USE_{CUDA,HIP,OPENCL,VULKAN}=OFF \
    -D "$(grep ^CMAKE_CXX_COMPILER: build/python/CMakeCache.txt)"
  cmake --build build/native
  NAVATALA_TEST_BACKENDS=cpu ctest --test-dir build/native --output-on-failure
  build/native/examples/axpy_example
  build/native/examples/wrapper_axpy_example
  python examples/axpy_example.py
  python examples/kernel_example.py
  cmake --install build/native --prefix "$work/prefix" >/dev/null
  cmake -S examples -B "$work/examples" -DCMAKE_PREFIX_PATH="$work/prefix"
  cmake --build "$work/examples"
  ctest --test-dir "$work/examples" --output-on-failure

  # CMake's default is Make, and the rule that translates the kernels must work there too.
  reuse_translations "$work/make"
  cmake -S . -B "$work/make"
  cmake --build "$work/make" --target navatala_kernels
}

# Checks run side by side, so each one's output is held until it ends.
exec 3>&1 >"$work/output" 2>&1
check=$*
trap 'cat - "$work/output" >&3 <<<"== $check: status $?, $SECONDS s"' EXIT
"$@"
