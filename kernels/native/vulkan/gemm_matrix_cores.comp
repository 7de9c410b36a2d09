#version 460
// For cooperative matrices of 16 x 16 x 16, in full subgroups of 32. kernels/native/gemm.py
// describes the arguments.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

// The runtime defines NV_MATRICES for a device that it has started with NVIDIA's older extension.
#if defined(GL_KHR_cooperative_matrix) && !defined(NV_MATRICES)
#extension GL_KHR_cooperative_matrix : require
#define BlockOfA coopmat<float16_t, gl_ScopeSubgroup, side, side, gl_MatrixUseA>
#define BlockOfB coopmat<float16_t, gl_ScopeSubgroup, side, side, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, side, side, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
#define load_block coopMatLoad
#define store_block coopMatStore
#define multiply_add coopMatMulAdd
#define WITHIN_A_STEP unroll
#else
#extension GL_NV_cooperative_matrix : require
#define BlockOfA fcoopmatNV<16, gl_ScopeSubgroup, side, side>
#define BlockOfB BlockOfA
#define Sums fcoopmatNV<32, gl_ScopeSubgroup, side, side>
#define BY_ROWS false
#define BY_COLUMNS true
#define load_block coopMatLoadNV
#define store_block coopMatStoreNV
#define multiply_add coopMatMulAddNV
// The driver transposes each block of b in registers. Unrolled, it does so anew for every product.
#define WITHIN_A_STEP dont_unroll
#endif

layout(local_size_x = THREADS) in;
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Vector { uvec4 at; };
#if RESULT_IS_FLOAT32
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Results { float at[]; };
#else
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Results { uint16_t at[]; };
#endif

// The first two are the runtime's, as in every translated kernel.
layout(push_constant) uniform Pushed {
  uint64_t alarm;
  int first_group;
  int batches, m, n, full_k, last_k;
  float alpha, beta;
  uint64_t a;
  int a_batch_step, a_pitch;
  uint64_t b;
  int b_batch_step, b_pitch;
  Results c;
  int c_start, c_batch_step, c_row_step, c_col_step;
};

const int subgroup_size = 32;
// Each subgroup sums a patch of the tile, in square blocks.
const int side = 16;
const int subgroups_across = THREADS / subgroup_size / 2;
const int patch_rows = TILE / 2, patch_cols = TILE / subgroups_across;
const int blocks_down = patch_rows / side, blocks_across = patch_cols / side;
// A slab is one step's part of a or b. A spare vector after each line spreads lines over the banks.
const int slab_vectors = TILE * (DEPTH / LANES + 1);
const int stage_vectors = 2 * slab_vectors;
const int copies = TILE * DEPTH / LANES / THREADS;
// Groups go down a band of this many tiles before they go across, so that they share the cache.
const int band = 8;
const bool a_along_k = A_ALONG_K != 0, b_along_k = B_ALONG_K != 0;

shared uvec4 memory[2 * stage_vectors];

int line_vectors(bool along_k) { return (along_k ? DEPTH : TILE) / LANES; }
int slab_pitch(bool along_k) { return line_vectors(along_k) + 1; }

// The line of a slab, and the vector in it, that are this thread's `copy`.
ivec2 share(bool along_k, int copy) {
  const uint thread = gl_LocalInvocationID.x, width = line_vectors(along_k);
  uint line = thread / width;
  // Eight threads store two short lines at once, which share no bank if they are four apart.
  if (along_k) line = (line & ~7u) | ((line & 1u) << 2) | ((line >> 1) & 3u);
  return ivec2(line + copy * (THREADS / width), thread % width);
}

// Past the edge of c it repeats the last line or vector, whose sums are never stored.
uint64_t first_source(bool along_k, int copy, uint64_t matrix, int pitch, int first, int extent) {
  const ivec2 own = share(along_k, copy);
  const int row = along_k ? min(first + own.x, extent - 1) : own.x;
  const int col = along_k ? own.y : min(first / LANES + own.y, (extent - 1) / LANES);
  return matrix + 2 * (uint64_t(row) * uint(pitch) + uint(col * LANES));
}

// Gives zeros past the `k_left` that remain, and moves on to the next slab.
uvec4 fetch(bool along_k, int copy, inout uint64_t source, int pitch, int k_left) {
  const ivec2 own = share(along_k, copy);
  uvec4 vector = uvec4(0);
  if ((along_k ? own.y * LANES : own.x) < k_left) vector = Vector(source).at;
  source += uint64_t(along_k ? 1u : uint(pitch)) * (2 * DEPTH);
  return vector;
}

int place_of_share(bool along_k, int copy) {
  const ivec2 own = share(along_k, copy);
  return own.x * slab_pitch(along_k) + own.y;
}

int place_of_block(bool along_k, int outer, int k) {
  return (along_k ? outer : k) * slab_pitch(along_k) + ((along_k ? k : outer) >> findLSB(LANES));
}

#if RESULT_IS_FLOAT32
#define widened
#define narrowed
#else
float widened(uint16_t stored) { return float(uint16BitsToFloat16(stored)); }

// To the nearest, and a tie to the even one. A driver's own conversion may round towards zero.
uint16_t narrowed(float value) {
  const uint bits = floatBitsToUint(value), size = bits & 0x7fffffffu;
  const uint rebias = (127 - 15) << 23;
  uint narrow = min((size - rebias + 0xfffu + ((size >> 13) & 1u)) >> 13, 0x7c00u);
  if (size < rebias + (1u << 23)) narrow = uint(roundEven(abs(value) * float(1 << 24)));
  if (size > 0x7f800000u) narrow = 0x7e00u;
  return uint16_t(narrow | ((bits >> 16) & 0x8000u));
}
#endif

void main() {
  const int group = first_group + int(gl_WorkGroupID.x);
  const int tiles_down = (m + TILE - 1) / TILE, tiles_across = (n + TILE - 1) / TILE;
  const int batch = group / (tiles_down * tiles_across);
  const int tile = group % (tiles_down * tiles_across);
  const int band_top = tile / (band * tiles_across) * band;
  const int band_height = min(band, tiles_down - band_top);
  const int in_band = tile - band_top * tiles_across;
  const int top = (band_top + in_band % band_height) * TILE, left = in_band / band_height * TILE;
  const int k = batch == batches - 1 ? last_k : full_k;
  const int patch_top = int(gl_SubgroupID / subgroups_across) * patch_rows;
  const int patch_left = int(gl_SubgroupID % subgroups_across) * patch_cols;

  uint64_t from_a[copies], from_b[copies];
  uvec4 next_a[copies], next_b[copies];
  [[unroll]] for (int i = 0; i < copies; ++i) {
    from_a[i] = first_source(a_along_k, i, a + 2ul * uint(batch * a_batch_step), a_pitch, top, m);
    from_b[i] = first_source(b_along_k, i, b + 2ul * uint(batch * b_batch_step), b_pitch, left, n);
    next_a[i] = fetch(a_along_k, i, from_a[i], a_pitch, k);
    next_b[i] = fetch(b_along_k, i, from_b[i], b_pitch, k);
  }
  Sums sums[blocks_down][blocks_across];
  [[unroll]] for (int i = 0; i < blocks_down; ++i) {
    [[unroll]] for (int j = 0; j < blocks_across; ++j)
      sums[i][j] = Sums(0.0);
  }

  // The two stages take turns, so one barrier a step is enough.
  int stage = 0;
  [[dont_unroll]] for (int first = 0; first < k; first += DEPTH) {
    [[unroll]] for (int i = 0; i < copies; ++i) {
      memory[stage + place_of_share(a_along_k, i)] = next_a[i];
      memory[stage + slab_vectors + place_of_share(b_along_k, i)] = next_b[i];
    }
    barrier();
    [[unroll]] for (int i = 0; i < copies; ++i) {
      next_a[i] = fetch(a_along_k, i, from_a[i], a_pitch, k - first - DEPTH);
      next_b[i] = fetch(b_along_k, i, from_b[i], b_pitch, k - first - DEPTH);
    }
    [[WITHIN_A_STEP]] for (int within = 0; within < DEPTH; within += side) {
      BlockOfA of_a[blocks_down];
      [[unroll]] for (int i = 0; i < blocks_down; ++i) {
        load_block(of_a[i], memory, stage + place_of_block(a_along_k, patch_top + i * side, within),
                   slab_pitch(a_along_k), a_along_k ? BY_ROWS : BY_COLUMNS);
      }
      [[unroll]] for (int j = 0; j < blocks_across; ++j) {
        BlockOfB of_b;
        load_block(of_b, memory,
                   stage + slab_vectors + place_of_block(b_along_k, patch_left + j * side, within),
                   slab_pitch(b_along_k), b_along_k ? BY_COLUMNS : BY_ROWS);
        [[unroll]] for (int i = 0; i < blocks_down; ++i) {
          sums[i][j] = multiply_add(of_a[i], of_b, sums[i][j]);
        }
      }
    }
    stage = stage_vectors - stage;
  }

  // Which lane has which sum is the driver's secret, so a row of blocks at a time goes through
  // shared memory, where four floats are a vector.
  const int strip_pitch = patch_cols / 4 + 2;
  const int strip = int(gl_SubgroupID) * side * strip_pitch;
  [[unroll]] for (int i = 0; i < blocks_down; ++i) {
    barrier();
    [[unroll]] for (int j = 0; j < blocks_across; ++j) {
      store_block(sums[i][j], memory, strip + j * side / 4, strip_pitch, BY_ROWS);
    }
    barrier();
    const int strip_top = top + patch_top + i * side;
    const int rows = min(side, m - strip_top), cols = min(patch_cols, n - left - patch_left);
    const int lane = int(gl_SubgroupInvocationID);
    [[dont_unroll]] for (int col = lane; col < cols && rows > 0; col += subgroup_size) {
      const int column = c_start + batch * c_batch_step + strip_top * c_row_step +
                         (left + patch_left + col) * c_col_step;
      float kept[side];
      [[unroll]] for (int row = 0; row < side; ++row)
        kept[row] = 0;
      if (beta != 0) {
        [[unroll]] for (int row = 0; row < side; ++row) {
          kept[row] = beta * widened(c.at[column + min(row, rows - 1) * c_row_step]);
        }
      }
      [[unroll]] for (int row = 0; row < side; ++row) {
        const float sum = uintBitsToFloat(memory[strip + row * strip_pitch + (col >> 2)][col & 3]);
        if (row < rows) c.at[column + row * c_row_step] = narrowed(fma(alpha, sum, kept[row]));
      }
    }
  }
}
