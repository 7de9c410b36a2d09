// For sm_80 and later. kernels/native/gemm.py describes the arguments.

using Half = unsigned short;
#if RESULT_IS_FLOAT32
using Result = float;
#else
using Result = Half;
#endif

constexpr int warp_size = 32;
// Each warp sums a patch of the tile, in blocks of 16 x 16.
constexpr int side = 16;
constexpr int warps_across = THREADS / warp_size / 2;
constexpr int patch_rows = TILE / 2, patch_cols = TILE / warps_across;
constexpr int blocks_down = patch_rows / side, blocks_across = patch_cols / side;
// A slab is one step's part of a or b. Three of each fill the 48 KiB that need no opting in.
constexpr int stages = 3;
constexpr int vector_bytes = 16;
constexpr int slab_vectors = TILE * DEPTH / LANES;
constexpr int slab_bytes = slab_vectors * vector_bytes;
constexpr int stage_bytes = 2 * slab_bytes;
// Groups go down a band of this many tiles before they go across, so that they share the cache.
constexpr int band = 8;
static_assert(DEPTH == 2 * side, "a step multiplies one set of blocks while it loads the other");

// Moves one operand from memory to its slabs, and from those to registers.
template <bool along_k>
struct Operand {
  static constexpr int line_vectors = (along_k ? DEPTH : TILE) / LANES;
  static constexpr int lines_at_once = THREADS / line_vectors;
  static constexpr int copies = slab_vectors / THREADS;

  const Half* sources[copies];
  long long step;
  int line, vector, to_edge;

  __device__ Operand(const Half* matrix, int pitch, int first, int extent)
      : step(along_k ? DEPTH : (long long)DEPTH * pitch),
        line(threadIdx.x / line_vectors),
        vector(threadIdx.x % line_vectors),
        to_edge(extent - first) {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      const int own = line + i * lines_at_once;
      const long long row = along_k ? min(first + own, extent - 1) : own;
      const int col = along_k ? vector : min(first / LANES + vector, (extent - 1) / LANES);
      sources[i] = matrix + row * pitch + col * LANES;
    }
  }

  // Vectors change places within a line, so that a column of eight covers every bank.
  __device__ static unsigned place(int line, int vector) {
    return (line * line_vectors + (vector ^ (along_k ? (line / 2) % 4 : line % 8))) * vector_bytes;
  }

  // Starts to copy the next slab, with zeros past the edge of c and the `k_left` that remain.
  __device__ void fetch(unsigned slab, int k_left) {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      const int own = line + i * lines_at_once;
      const int k = along_k ? vector * LANES : own, outer = along_k ? own : vector * LANES;
      const int bytes = k < k_left && outer < to_edge ? vector_bytes : 0;
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                   :
                   : "r"(slab + place(own, vector)), "l"(sources[i]), "r"(bytes)
                   : "memory");
      sources[i] += step;
    }
  }

  // Each lane names one line of a block's four 8 x 8 quarters, by the quarter's corner.
  __device__ static void load(unsigned (&block)[4], unsigned slab, int outer, int k) {
    const int within = threadIdx.x % 8;
    if (along_k) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(block[0]), "=r"(block[1]), "=r"(block[2]), "=r"(block[3])
                   : "r"(slab + place(outer + within, k / LANES))
                   : "memory");
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(block[0]), "=r"(block[1]), "=r"(block[2]), "=r"(block[3])
                   : "r"(slab + place(k + within, outer / LANES))
                   : "memory");
    }
  }
};

// A warp's blocks of a and b, for 16 of k.
struct Blocks {
  unsigned a[blocks_down][4];
  unsigned b[blocks_across][4];

  // mma takes the quarters of a down and then along k, and those of b the other way round.
  __device__ void load(unsigned stage, int row, int col, int k) {
    const unsigned fast = threadIdx.x & 8, slow = (threadIdx.x & 16) / 2;
#pragma unroll
    for (int i = 0; i < blocks_down; ++i) {
      Operand<A_ALONG_K>::load(a[i], stage, row + i * side + fast, k + slow);
    }
#pragma unroll
    for (int j = 0; j < blocks_across; ++j) {
      Operand<B_ALONG_K>::load(b[j], stage + slab_bytes, col + j * side + slow, k + fast);
    }
  }

  // One instruction gives 16 x 8 sums, which is half of a block.
  __device__ void multiply(float (&sums)[blocks_down][2 * blocks_across][4]) const {
#pragma unroll
    for (int i = 0; i < blocks_down; ++i) {
#pragma unroll
      for (int j = 0; j < 2 * blocks_across; ++j) {
        float* sum = sums[i][j];
        const unsigned* right = b[j / 2] + 2 * (j % 2);
        asm volatile(
#if OPERAND_IS_BFLOAT16
            "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
#else
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
#endif
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
            : "r"(a[i][0]), "r"(a[i][1]), "r"(a[i][2]), "r"(a[i][3]), "r"(right[0]), "r"(right[1]));
      }
    }
  }
};

// Until no more than `pending` of the group's fetches are unfinished.
template <int pending>
__device__ void await_fetches() {
  asm volatile("cp.async.wait_group %0;" : : "n"(pending) : "memory");
  __syncthreads();
}

__device__ float widened(Result stored) {
#if RESULT_IS_FLOAT32
  return stored;
#elif RESULT_IS_BFLOAT16
  return __uint_as_float((unsigned)stored << 16);
#else
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored));
  return value;
#endif
}

__device__ Result narrowed(float value) {
  Result stored;
#if RESULT_IS_FLOAT32
  stored = value;
#elif RESULT_IS_BFLOAT16
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(stored) : "f"(value));
#else
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored) : "f"(value));
#endif
  return stored;
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    ENTRY(int batches, int m, int n, int full_k, int last_k, float alpha, float beta, const Half* a,
          int a_batch_step, int a_pitch, const Half* b, int b_batch_step, int b_pitch, Result* c,
          int c_start, int c_batch_step, int c_row_step, int c_col_step) {
  __shared__ __align__(128) float memory[stages * stage_bytes / sizeof(float)];
  const unsigned slabs = (unsigned)__cvta_generic_to_shared(memory);

  const int tiles_down = (m + TILE - 1) / TILE, tiles_across = (n + TILE - 1) / TILE;
  const int batch = blockIdx.x / (tiles_down * tiles_across);
  const int tile = blockIdx.x % (tiles_down * tiles_across);
  const int band_top = tile / (band * tiles_across) * band;
  const int band_height = min(band, tiles_down - band_top);
  const int in_band = tile - band_top * tiles_across;
  const int top = (band_top + in_band % band_height) * TILE, left = in_band / band_height * TILE;
  const int k = batch == batches - 1 ? last_k : full_k;
  const int warp = threadIdx.x / warp_size, lane = threadIdx.x % warp_size;
  const int patch_top = warp / warps_across * patch_rows;
  const int patch_left = warp % warps_across * patch_cols;

  Operand<A_ALONG_K> from_a(a + batch * a_batch_step, a_pitch, top, m);
  Operand<B_ALONG_K> from_b(b + batch * b_batch_step, b_pitch, left, n);
  const auto fetch = [&](unsigned stage, int first) {
    from_a.fetch(stage, k - first);
    from_b.fetch(stage + slab_bytes, k - first);
    asm volatile("cp.async.commit_group;" : : : "memory");
  };
#pragma unroll
  for (int i = 0; i < stages; ++i) fetch(slabs + i * stage_bytes, i * DEPTH);

  float sums[blocks_down][2 * blocks_across][4] = {};
  Blocks even, odd;
  unsigned stage = slabs;
  await_fetches<stages - 1>();
  even.load(stage, patch_top, patch_left, 0);
  for (int first = 0; first < k; first += DEPTH) {
    odd.load(stage, patch_top, patch_left, side);
    even.multiply(sums);
    // Every warp now has the last of this stage in registers, so it can be filled again.
    await_fetches<stages - 2>();
    const unsigned spent = stage;
    stage = stage == slabs + (stages - 1) * stage_bytes ? slabs : stage + stage_bytes;
    even.load(stage, patch_top, patch_left, 0);
    fetch(spent, first + stages * DEPTH);
    odd.multiply(sums);
  }
  await_fetches<0>();

  // A row of blocks at a time goes through shared memory, so that a warp writes along c's rows.
  constexpr int strip_pitch = patch_cols + 8;
  float* strip = memory + warp * side * strip_pitch;
  c += c_start + batch * c_batch_step;
#pragma unroll
  for (int i = 0; i < blocks_down; ++i) {
#pragma unroll
    for (int j = 0; j < 2 * blocks_across; ++j) {
      float* pair = strip + lane / 4 * strip_pitch + j * 8 + lane % 4 * 2;
      *(float2*)pair = make_float2(sums[i][j][0], sums[i][j][1]);
      *(float2*)(pair + 8 * strip_pitch) = make_float2(sums[i][j][2], sums[i][j][3]);
    }
    __syncwarp();
    const int strip_top = top + patch_top + i * side;
    const int rows = min(side, m - strip_top), cols = min(patch_cols, n - left - patch_left);
#pragma unroll 1
    for (int col = lane; col < cols && rows > 0; col += warp_size) {
      Result* column = c + strip_top * c_row_step + (left + patch_left + col) * c_col_step;
      float kept[side] = {};
      if (beta != 0) {
#pragma unroll
        for (int row = 0; row < side; ++row) {
          kept[row] = beta * widened(column[min(row, rows - 1) * c_row_step]);
        }
      }
#pragma unroll
      for (int row = 0; row < side; ++row) {
        const Result value = narrowed(alpha * strip[row * strip_pitch + col] + kept[row]);
        if (row < rows) column[row * c_row_step] = value;
      }
    }
    __syncwarp();
  }
}
