// A sparse matrix times a vector, or times a dense matrix.
#include "kernels/sparse.hpp"
#include "ops/blas/products.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// With no row longer than this, a thread can sum each row, and the groups still take equal times.
constexpr std::int32_t short_row = 48;
// SpMM cuts a row into pieces, if it is longer than two of them.
constexpr std::int64_t shortest_piece = 128;
constexpr std::int64_t longest_piece = 2048;

template <typename T, typename Index>
void spmv(Queue& queue, const Csr& matrix, const Array& x, const Array& y, T alpha, T beta) {
  const auto from = strided<const T>(x);
  const auto to = strided<T>(y);
  const auto offsets = in<Index>(matrix.offsets);
  const auto run = [&](auto kernel, auto... rest) {
    kernel(queue, alpha, offsets, in<Index>(matrix.columns), in<T>(matrix.values), from.span,
           from.start, from.steps[0], beta, to.span, to.start, to.steps[0], rest...);
  };
  Pattern& pattern = *matrix.pattern;
  if (queue.device().traits().is_host) {
    run(NAVATALA_KERNEL(spmv_rows), from.steps[0] != 1);
  } else if (pattern.longest_row <= short_row) {
    run(NAVATALA_KERNEL(spmv_staged));
  } else {
    const Array tiles = pattern.learn(queue, pattern.tiles, [&] {
      return blocks::segment_tiles(queue, matrix.offsets, matrix.nnz);
    });
    const Array parts = scratch(queue, {2 * tiles.size()}, y.dtype);
    run(NAVATALA_KERNEL(spmv_tiles), in(tiles), out<T>(parts));
    kernels::spmv_parts(queue, alpha, offsets, in(tiles), in<T>(parts), beta, to.span, to.start,
                        to.steps[0]);
  }
}

// x and y are row-major. With no `matrix`, each row of y sums the rows of x between its offsets.
template <typename T>
void spmm(Queue& queue, const Array& offsets, std::int32_t longest, const Csr* matrix,
          const Array& x, const Array& y, T alpha, T beta) {
  const bool is_host = queue.device().traits().is_host;
  const std::int64_t entries = matrix != nullptr ? matrix->nnz : x.shape[0];
  // A wide y is work enough for every thread, so its pieces are longer, and take less memory.
  const auto piece = static_cast<std::int32_t>(
      is_host ? longest_piece : std::clamp(8 * y.shape[1], shortest_piece, longest_piece));
  const std::int64_t pieces = y.shape[0] + (entries / piece);
  if (longest > 2 * piece && (pieces + 1) * y.shape[1] <= max_elements) {
    const Array first_pieces = scratch(queue, offsets.extents(), DType::int32);
    const Array piece_offsets = scratch(queue, {pieces + 1}, DType::int32);
    const Array sums = scratch(queue, {pieces, y.shape[1]}, y.dtype);
    kernels::number_pieces(queue, piece, in(offsets), out(first_pieces));
    kernels::cut_pieces(queue, piece, in(offsets), in(first_pieces), out(piece_offsets));
    spmm<T>(queue, piece_offsets, piece, matrix, x, sums, 1, 0);
    spmm<T>(queue, first_pieces, (longest / piece) + 2, nullptr, sums, y, alpha, beta);
    return;
  }
  const auto run = [&](auto kernel, auto... rest) {
    kernel(queue, y.length(1), alpha, in(offsets),
           matrix != nullptr ? in(matrix->columns) : absent<const std::int32_t>(x),
           matrix != nullptr ? in<T>(matrix->values) : absent<const T>(x), in<T>(x), beta,
           out<T>(y), rest...);
  };
  if (is_host) {
    run(NAVATALA_KERNEL(spmm_host));
  } else {
    const std::size_t row_bytes = static_cast<std::size_t>(y.shape[1]) * sizeof(T);
    run(NAVATALA_KERNEL(spmm_device), (row_bytes | x.address() | y.address()) % 16 == 0);
  }
}

template <typename T>
void multiply_as(Queue& queue, const Csr& matrix, const Array& x, const Array& y, T alpha, T beta) {
  if (x.rank == 1) {
    with_index_type(matrix.columns, [&]<typename Index>(Index) {
      spmv<T, Index>(queue, matrix, x, y, alpha, beta);
    });
  } else if (x.shape[1] == 1) {
    multiply_as(queue, matrix, x.at(1, 0), y.at(1, 0), alpha, beta);
  } else {
    const Csr narrow = narrowed(queue, matrix);
    const auto write = [&](const Array& rows) {
      spmm(queue, narrow.offsets, narrow.pattern->longest_row, &narrow, packed(queue, x), rows,
           alpha, beta);
    };
    write_packed(queue, y, write, beta != 0);
  }
}

}  // namespace

void check_product(const Queue& queue, const Csr& matrix, std::int64_t cols, const Array& x,
                   const Array& y) {
  check_matrix(queue, matrix, "the matrix");
  check_vector_or_matrix(queue, x, "x");
  check_same_dtype(x, "x", matrix.values, "the matrix");
  const auto with_rows = [&](std::int64_t rows) { return std::array{rows, x.shape[1]}; };
  check_shape(x, "x", Shape(with_rows(cols)).first(x.rank), "the columns of the matrix");
  check_result_of(queue, matrix, y, "y", Shape(with_rows(matrix.rows)).first(x.rank),
                  "the rows of the matrix");
  check_apart(y, "y", x, "x");
}

void multiply(Queue& queue, const Csr& matrix, const Array& x, const Array& y, double alpha,
              double beta) {
  check_product(queue, matrix, matrix.cols, x, y);
  if (alpha == 0 || matrix.nnz == 0 || y.size() == 0) {
    (y.rank == 1 ? scale_vector : scale_matrix)(queue, y, beta);
    return;
  }
  with_real_type(x.dtype, [&]<typename T>(T) {
    multiply_as(queue, matrix, x, y, static_cast<T>(alpha), static_cast<T>(beta));
  });
}

}  // namespace navatala::rt
