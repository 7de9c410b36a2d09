// For gfx90a and gfx942. kernels/native/gemm.py describes the arguments.
#if defined(__HIP_DEVICE_COMPILE__) && !defined(__gfx90a__) && !defined(__gfx942__)
#error "the native GEMM needs the matrix cores of gfx90a or gfx942; use the portable one"
#endif

using Half = short;
using Vector = Half __attribute__((ext_vector_type(LANES)));
// A lane's part of a block. Lane l has row l % 16 of a and that column of b, from 4 * (l / 16)
// along k, and the sums of that column from row 4 * (l / 16).
using Part = Half __attribute__((ext_vector_type(4)));
using Sums = float __attribute__((ext_vector_type(4)));
#if RESULT_IS_FLOAT32
using Result = float;
#elif RESULT_IS_FLOAT16
using Result = _Float16;
#else
using Result = unsigned short;
#endif

constexpr int wave_size = 64;
// Each wavefront sums a patch of the tile, in blocks of 16 x 16.
constexpr int side = 16;
constexpr int waves_across = THREADS / wave_size / 2;
constexpr int patch_rows = TILE / 2, patch_cols = TILE / waves_across;
constexpr int blocks_down = patch_rows / side, blocks_across = patch_cols / side;
// A slab is one step's part of a or b. A spare vector after each line spreads lines over the banks.
constexpr int slab_length = TILE * (DEPTH + LANES);
// Groups go down a band of this many tiles before they go across, so that they share the cache.
constexpr int band = 8;

// Moves one operand from memory to its slabs, and from those to registers.
template <bool along_k>
struct Operand {
  static constexpr int line_vectors = (along_k ? DEPTH : TILE) / LANES;
  static constexpr int slab_pitch = (line_vectors + 1) * LANES;
  static constexpr int lines_at_once = THREADS / line_vectors;
  static constexpr int copies = TILE * DEPTH / LANES / THREADS;

  const Half* sources[copies];
  Vector next[copies];
  long long step;
  int line, vector;

  // Past the edge of c it repeats the last line or vector, whose sums are never stored.
  __device__ Operand(const Half* matrix, int pitch, int first, int extent)
      : step(along_k ? DEPTH : (long long)DEPTH * pitch),
        line(threadIdx.x / line_vectors),
        vector(threadIdx.x % line_vectors) {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      const int own = line + i * lines_at_once;
      const long long row = along_k ? min(first + own, extent - 1) : own;
      const int col = along_k ? vector : min(first / LANES + vector, (extent - 1) / LANES);
      sources[i] = matrix + row * pitch + col * LANES;
    }
  }

  // Takes the next slab into registers, with zeros past the `k_left` that remain.
  __device__ void fetch(int k_left) {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      next[i] = Vector{};
      if ((along_k ? vector * LANES : line + i * lines_at_once) < k_left) {
        next[i] = *(const Vector*)sources[i];
      }
      sources[i] += step;
    }
  }

  __device__ void share(Half* slab) const {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      *(Vector*)(slab + (line + i * lines_at_once) * slab_pitch + vector * LANES) = next[i];
    }
  }

  __device__ static Part load(const Half* slab, int outer, int k) {
    if (along_k) return *(const Part*)(slab + outer * slab_pitch + k);
    const Half* first = slab + k * slab_pitch + outer;
    return Part{first[0], first[slab_pitch], first[2 * slab_pitch], first[3 * slab_pitch]};
  }
};

__device__ Sums multiply_add(Part a, Part b, Sums sums) {
#if OPERAND_IS_FLOAT16
  using Floats = _Float16 __attribute__((ext_vector_type(4)));
  return __builtin_amdgcn_mfma_f32_16x16x16f16(__builtin_bit_cast(Floats, a),
                                               __builtin_bit_cast(Floats, b), sums, 0, 0, 0);
#else
  return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, sums, 0, 0, 0);
#endif
}

#if RESULT_IS_BFLOAT16
__device__ float widened(Result stored) {
  return __builtin_bit_cast(float, (unsigned)stored << 16);
}

// To the nearest, and a tie to the even one.
__device__ Result narrowed(float value) {
  const unsigned bits = __builtin_bit_cast(unsigned, value);
  return value != value ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}
#else
__device__ float widened(Result stored) { return stored; }
__device__ Result narrowed(float value) { return (Result)value; }
#endif

extern "C" __global__ void __launch_bounds__(THREADS)
    ENTRY(int batches, int m, int n, int full_k, int last_k, float alpha, float beta, const Half* a,
          int a_batch_step, int a_pitch, const Half* b, int b_batch_step, int b_pitch, Result* c,
          int c_start, int c_batch_step, int c_row_step, int c_col_step) {
  __shared__ __attribute__((aligned(16))) Half slabs[2][slab_length];

  const int tiles_down = (m + TILE - 1) / TILE, tiles_across = (n + TILE - 1) / TILE;
  const int batch = blockIdx.x / (tiles_down * tiles_across);
  const int tile = blockIdx.x % (tiles_down * tiles_across);
  const int band_top = tile / (band * tiles_across) * band;
  const int band_height = min(band, tiles_down - band_top);
  const int in_band = tile - band_top * tiles_across;
  const int top = (band_top + in_band % band_height) * TILE, left = in_band / band_height * TILE;
  const int k = batch == batches - 1 ? last_k : full_k;
  const int wave = threadIdx.x / wave_size, lane = threadIdx.x % wave_size;
  const int patch_top = wave / waves_across * patch_rows;
  const int patch_left = wave % waves_across * patch_cols;
  const int own_line = lane % side, own_four = lane / side * 4;

  Operand<A_ALONG_K> from_a(a + batch * a_batch_step, a_pitch, top, m);
  Operand<B_ALONG_K> from_b(b + batch * b_batch_step, b_pitch, left, n);
  from_a.fetch(k);
  from_b.fetch(k);
  Sums sums[blocks_down][blocks_across] = {};
  for (int first = 0; first < k; first += DEPTH) {
    from_a.share(slabs[0]);
    from_b.share(slabs[1]);
    __syncthreads();
    from_a.fetch(k - first - DEPTH);
    from_b.fetch(k - first - DEPTH);
#pragma unroll
    for (int within = 0; within < DEPTH; within += side) {
      Part of_b[blocks_across];
#pragma unroll
      for (int j = 0; j < blocks_across; ++j) {
        of_b[j] = from_b.load(slabs[1], patch_left + j * side + own_line, within + own_four);
      }
#pragma unroll
      for (int i = 0; i < blocks_down; ++i) {
        const Part of_a = from_a.load(slabs[0], patch_top + i * side + own_line, within + own_four);
#pragma unroll
        for (int j = 0; j < blocks_across; ++j) {
          sums[i][j] = multiply_add(of_a, of_b[j], sums[i][j]);
        }
      }
    }
    __syncthreads();
  }

  c += c_start + batch * c_batch_step;
#pragma unroll
  for (int j = 0; j < blocks_across; ++j) {
    // One small loop stores a column's sums, which is quicker to compile than a test for each.
    float column[4 * blocks_down];
#pragma unroll
    for (int i = 0; i < 4 * blocks_down; ++i) column[i] = sums[i / 4][j][i % 4];
    const int col = left + patch_left + j * side + own_line;
#pragma unroll 1
    for (int i = 0; i < 4 * blocks_down; ++i) {
      const int row = top + patch_top + i / 4 * side + own_four + i % 4;
      if (row >= m || col >= n) continue;
      Result& stored = c[row * c_row_step + col * c_col_step];
      stored = narrowed(alpha * column[i] + (beta != 0 ? beta * widened(stored) : 0.0f));
    }
  }
}
