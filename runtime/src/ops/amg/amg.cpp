// Checks what a multigrid method is given, and holds its hierarchy.
#include "kernels/amg.hpp"
#include "ops/amg/hierarchy.hpp"
#include "ops/checks.hpp"
#include "ops/solvers/survey.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

constexpr std::int64_t most_sweeps = 16;
constexpr std::int64_t most_vectors = 32;

void check_options(const AmgOptions& options, bool has_near_nullspace) {
  if (const std::int64_t sweeps = options.sweeps.value_or(1); sweeps < 1 || sweeps > most_sweeps) {
    fail(Fault::invalid_argument, "sweeps must be from 1 to ", most_sweeps, ", got ", sweeps);
  }
  if (const double strength = options.strength.value_or(0); !(strength >= 0) || strength > 1) {
    fail(Fault::invalid_argument, "strength must be from 0 to 1, got ", strength);
  }
  if (options.aggressive_levels < 0) {
    fail(Fault::invalid_argument, "aggressive_levels must not be negative, got ",
         options.aggressive_levels);
  }
  const bool is_classical = options.coarsening == Coarsening::classical;
  if (has_near_nullspace && is_classical) {
    fail(Fault::invalid_argument, "near_nullspace needs a kind of aggregation, not classical");
  }
  const bool may_be_classical =
      is_classical || (options.coarsening == Coarsening::automatic && !has_near_nullspace);
  if (options.aggressive_levels > 0 && !may_be_classical) {
    fail(Fault::invalid_argument, "aggressive_levels needs classical coarsening");
  }
}

Array checked_vectors(Queue& queue, const Csr& matrix, const Array& given) {
  const char* name = "near_nullspace";
  check_vector_or_matrix(queue, given, name);
  check_same_dtype(given, name, matrix.values, "the matrix");
  check_shape(given, name, Shape(std::array{matrix.rows, given.shape[1]}).first(given.rank),
              "the matrix");
  const std::int64_t count = given.rank == 1 ? 1 : given.shape[1];
  if (count < 1 || count > most_vectors) {
    fail(Fault::invalid_shape, name, " must have from 1 to ", most_vectors, " columns, got ",
         count);
  }
  const Array vectors = packed(queue, given);
  check_finite(queue, vectors, name);
  return vectors.reshaped({{matrix.rows, count}});
}

std::shared_ptr<const Hierarchy> set_up(Queue& queue, Survey& survey, const AmgOptions& options,
                                        const Array* near_nullspace) {
  check_options(options, near_nullspace != nullptr);
  if (rows_of(survey.matrix).total() == 0)
    fail(Fault::invalid_shape, "AMG needs a matrix with some rows");
  survey.require_diagonal("AMG");
  std::optional<Array> vectors;
  if (near_nullspace != nullptr) vectors = checked_vectors(queue, survey.matrix, *near_nullspace);
  ranks_of(survey.matrix)
      .check_same({{"coarsening", static_cast<double>(options.coarsening)},
                   {"smoother", static_cast<double>(options.smoother)},
                   {"cycle", static_cast<double>(options.cycle)},
                   {"sweeps", options.sweeps.value_or(-1)},
                   {"strength", options.strength.value_or(-1)},
                   {"aggressive_levels", options.aggressive_levels},
                   {"mixed_precision", options.mixed_precision},
                   {"the number of near-null vectors", vectors ? vectors->shape[1] : 0}});
  return std::make_shared<const Hierarchy>(build_hierarchy(queue, survey, options, vectors));
}

void check_device(const Queue& queue, const Device& home) {
  if (&queue.device() != &home) {
    fail(Fault::invalid_argument, "the hierarchy is on ", home.label(), ", but the call is on ",
         queue.device().label());
  }
}

}  // namespace

Amg::Amg(Queue& queue, const Csr& matrix, const AmgOptions& options, const Array* near_nullspace) {
  ranks_of(matrix).together("set up", [&] {
    Survey survey(queue, matrix);
    hierarchy_ = set_up(queue, survey, options, near_nullspace);
  });
}

Amg::Amg(Queue& queue, Survey& matrix, const AmgOptions& options, const Array* near_nullspace)
    : hierarchy_(set_up(queue, matrix, options, near_nullspace)) {}

std::shared_ptr<const Hierarchy> Amg::hierarchy() const {
  const std::scoped_lock lock(mutex_);
  return hierarchy_;
}

void Amg::update(Queue& queue, const Csr& matrix) {
  std::shared_ptr<const Hierarchy> made;
  ranks().together("update", [&] {
    check_device(queue, device());
    if (&ranks_of(matrix) != &ranks()) {
      fail(Fault::invalid_argument,
           "the matrix is distributed over other ranks than the hierarchy");
    }
    const auto old = hierarchy();
    const Survey survey(queue, matrix);
    if (!have_same_pattern(queue, survey.matrix, old->levels.front().matrix)) {
      fail(Fault::invalid_argument,
           "the matrix has another pattern than the one that was set up; make a new AMG for it");
    }
    survey.require_diagonal("AMG");
    made = std::make_shared<const Hierarchy>(updated_hierarchy(queue, survey, *old));
  });
  const std::scoped_lock lock(mutex_);
  hierarchy_.swap(made);
}

Device& Amg::device() const { return hierarchy()->levels.front().matrix.values.device(); }

Communicator& Amg::ranks() const { return ranks_of(hierarchy()->levels.front().matrix); }

std::int64_t Amg::rows() const { return hierarchy()->levels.front().matrix.rows; }

AmgSummary Amg::summary() const {
  const auto now = hierarchy();
  AmgSummary summary{
      now->options, {}, now->levels.front().matrix.values.dtype, now->inverse.has_value()};
  for (const Level& level : now->levels) summary.levels.push_back(level.whole);
  return summary;
}

std::unique_ptr<Operator> Amg::cycle(Queue& queue, DType dtype) const {
  return make_cycle(queue, hierarchy(), dtype);
}

void Amg::apply(Queue& queue, const Array& b, const Array& x) const {
  ranks().together("cycle", [&] {
    check_device(queue, device());
    check_operand(queue, b, "b", 1);
    check_real(b, "b");
    check_shape(b, "b", {{rows()}}, "the matrix");
    check_output(queue, x, "x", b.extents(), "b", {{b, "b", Sharing::same_view}});
    check_same_dtype(x, "x", b, "b");
    ranks().check_same({{"the dtype of b", static_cast<double>(b.dtype)}});
    write_packed(queue, x, [&](const Array& to) { apply_checked(queue, packed(queue, b), to); });
  });
}

void Amg::apply_checked(Queue& queue, const Array& from, const Array& to) const {
  const auto once = cycle(queue, from.dtype);
  if (from.dtype == DType::float32) return once->apply(queue, from, to);
  // It may be outside the range of a float32 hierarchy.
  const Array norm = scratch(queue, {1}, from.dtype);
  const Array unit = scratch(queue, from.extents(), from.dtype);
  nrm2(queue, from, norm.at(0, 0));
  all_reduce(queue, ranks(), norm, Reduction::max);
  kernels::rescale(queue, true, in<double>(norm), in<double>(from), out<double>(unit));
  const Array image = scratch(queue, from.extents(), from.dtype);
  once->apply(queue, unit, image);
  kernels::rescale(queue, false, in<double>(norm), in<double>(image), out<double>(to));
}

}  // namespace navatala::rt
