// The diagonal of a matrix, and solves with its triangles.
#include "kernels/sparse.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// A longer row is not searched from end to end by one thread.
constexpr std::int32_t longest_searched = 1024;
// How many entries a thread may have to walk in one launch.
constexpr std::int64_t longest_walk = 16384;

// How the threads of a group share the rows of a level.
struct Teams {
  explicit Teams(const Csr& matrix) {
    constexpr std::int64_t longest_chain = 256;
    const std::int32_t longest = matrix.pattern->longest_row;
    const std::size_t number = (longest > 64 ? 1 : 0) + (longest > 65536 ? 1 : 0);
    kind = static_cast<kernels::SolveLevelsLanes>(number);
    lanes = static_cast<std::int32_t>(kernels::level_lanes[number]);
    chain = static_cast<std::int32_t>(
        std::clamp<std::int64_t>(longest_walk * lanes / std::max(longest, 1), 1, longest_chain));
  }

  [[nodiscard]] std::int32_t groups_for(std::int64_t rows) const {
    return static_cast<std::int32_t>(ceil_div(rows * lanes, kernels::level_group));
  }

  kernels::SolveLevelsLanes kind;
  std::int32_t lanes;
  // The most levels that one group runs through in a launch.
  std::int32_t chain;
};

Array checked_pivots(Queue& queue, const Csr& matrix) {
  Array pivots = diagonal_of(queue, matrix);
  if (captured_queue(queue.device()) != nullptr) return pivots;
  const Array fault = scratch(queue, {1}, DType::int32);
  with_real_type(pivots.dtype,
                 [&]<typename T>(T) { kernels::find_zero(queue, in<T>(pivots), out(fault)); });
  if (const std::int32_t row = read_back<std::int32_t>(queue, fault)[0]; row != blocks::none) {
    fail(Fault::invalid_argument, "the triangle is singular: its diagonal is zero in row ", row);
  }
  return pivots;
}

std::shared_ptr<const Levels> find_levels(Queue& queue, const Csr& matrix, bool is_lower) {
  refuse_during_capture(queue.device(), "solve with a triangle for the first time");
  // As the kernels number the state.
  constexpr std::size_t end_of_level = 1;
  constexpr std::size_t level_count = 2;
  const Csr users = transpose(queue, matrix);
  const Teams teams(users);
  const Array waiting = filled(queue, matrix.rows, DType::int32);
  const Array state = filled(queue, 4, DType::int32);
  const Array order = scratch(queue, {matrix.rows}, DType::int32);
  const Array starts = filled(queue, matrix.rows + 1, DType::int32);
  kernels::count_waiting(queue, is_lower, in(entry_rows(queue, matrix)), in(matrix.columns),
                         out(waiting));
  kernels::queue_first_level(queue, in(waiting), out(order), out(state));
  const auto close_levels = [&] {
    kernels::close_levels(queue, teams.chain, teams.lanes, is_lower, in(users.offsets),
                          in(users.columns), out(waiting), out(order), out(state), out(starts));
  };
  close_levels();
  const int groups =
      std::max(4 * queue.device().traits().compute_units, teams.groups_for(matrix.rows) / 256);
  auto reached = read_back<std::int32_t>(queue, state);
  for (int rounds = 2; reached[end_of_level] < matrix.rows; rounds = std::min(2 * rounds, 64)) {
    for (int round = 0; round < rounds; ++round) {
      kernels::release_level(queue, groups, teams.lanes, is_lower, in(users.offsets),
                             in(users.columns), out(waiting), out(order), out(state));
      close_levels();
    }
    const std::int32_t before = reached[end_of_level];
    reached = read_back<std::int32_t>(queue, state);
    if (reached[end_of_level] == before) fail(Fault::invalid_argument, "the indices have changed");
    poll_interrupt();
  }
  const Array used = row_major_copy(queue, starts.slice(0, 0, reached[level_count] + 1));
  return std::make_shared<const Levels>(Levels{order, used, read_back<std::int32_t>(queue, used)});
}

}  // namespace

Array diagonal_of(Queue& queue, const Csr& matrix) {
  const Array sums = scratch(queue, {matrix.rows}, matrix.values.dtype);
  with_real_type(sums.dtype, [&]<typename T>(T) {
    if (matrix.pattern->longest_row <= longest_searched) {
      kernels::diagonal(queue, in(matrix.offsets), in(matrix.columns), in<T>(matrix.values),
                        out<T>(sums));
      return;
    }
    const Array kept = scratch(queue, {matrix.nnz}, sums.dtype);
    kernels::keep_diagonal(queue, in(matrix.offsets), in(matrix.columns), in<T>(matrix.values),
                           out<T>(kept));
    blocks::reduce_segments(queue, kept, matrix.offsets, sums, Reduction::sum);
  });
  return sums.slice(0, 0, std::min(matrix.rows, matrix.cols));
}

std::shared_ptr<const Levels> levels_of(Queue& queue, const Csr& matrix, bool is_lower) {
  return matrix.pattern->learn(queue, matrix.pattern->levels[is_lower ? 1 : 0],
                               [&] { return find_levels(queue, matrix, is_lower); });
}

void substitute(Queue& queue, const Csr& matrix, const Array& pivots, const Array& x,
                bool is_lower) {
  with_real_type(x.dtype, [&]<typename T>(T) {
    if (queue.device().traits().is_host) {
      kernels::solve_rows(queue, x.length(1), is_lower, in(matrix.offsets), in(matrix.columns),
                          in<T>(matrix.values), in<T>(pivots), out<T>(x));
      return;
    }
    const auto levels = levels_of(queue, matrix, is_lower);
    const Teams teams(matrix);
    const auto solve = [&](int first, int end, int groups) {
      kernels::solve_levels(queue, first, end, groups, x.length(1), is_lower, in(levels->starts),
                            in(levels->order), in(matrix.offsets), in(matrix.columns),
                            in<T>(matrix.values), in<T>(pivots), out<T>(x), teams.kind);
    };
    levels->for_each_run(kernels::level_group / teams.lanes, teams.chain, solve);
  });
}

void diagonal(Queue& queue, const Csr& matrix, const Array& entries) {
  check_matrix(queue, matrix, "the matrix");
  check_result_of(queue, matrix, entries, "out", {{std::min(matrix.rows, matrix.cols)}},
                  "the diagonal");
  assign(queue, entries, diagonal_of(queue, narrowed(queue, matrix)));
}

void solve_triangular(Queue& queue, const Csr& matrix, const Array& b, const Array& x,
                      TriangularForm form) {
  check_matrix(queue, matrix, "the matrix");
  if (matrix.rows != matrix.cols) {
    fail(Fault::invalid_shape, "the matrix must be square, got ", shape_text(matrix));
  }
  check_vector_or_matrix(queue, b, "b");
  check_same_dtype(b, "b", matrix.values, "the matrix");
  const std::array<std::int64_t, 2> shape{matrix.rows, b.rank == 2 ? b.shape[1] : 1};
  check_shape(b, "b", Shape(shape).first(b.rank), "the matrix");
  check_result_of(queue, matrix, x, "x", b.extents(), "b");
  if (!is_same_view(x, b)) check_apart(x, "x", b, "b");
  if (matrix.rows == 0) return;

  const Csr narrow = narrowed(queue, matrix);
  const Array pivots =
      form.has_unit_diagonal ? matrix.values.slice(0, 0, 0) : checked_pivots(queue, narrow);
  // Before x is written, since this can fail.
  if (!queue.device().traits().is_host && matrix.pattern->is_at_home(queue))
    levels_of(queue, narrow, form.is_lower);
  write_packed(queue, x, [&](const Array& solution) {
    if (!is_same_view(solution, b)) assign(queue, solution, b);
    substitute(queue, narrow, pivots, solution.reshaped(shape), form.is_lower);
  });
}

}  // namespace navatala::rt
