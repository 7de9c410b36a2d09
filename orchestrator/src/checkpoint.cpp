// A flow as named arrays. These names are stored in users' files, so they never change.
#include "flow.hpp"
#include "ops/solvers/survey.hpp"

namespace navatala::rt::cfd {
namespace {

std::span<const double> entry_of(const Checkpoint& checkpoint, const char* name,
                                 std::int64_t size) {
  const auto found = checkpoint.find(name);
  if (found == checkpoint.end()) fail(Fault::invalid_argument, "the checkpoint has no ", name);
  const std::vector<double>& values = found->second;
  if (std::ssize(values) != size) {
    fail(Fault::invalid_shape, "the checkpoint's ", name, " has ", values.size(),
         " values, but this mesh needs ", size);
  }
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
    fail(Fault::invalid_argument, "the checkpoint's ", name, " is not finite");
  }
  return values;
}

}  // namespace

Checkpoint Flow::checkpoint() const {
  const PressureSolver::History& history = projection_.solver.history();
  Checkpoint made{{"time", {progress_.time}},
                  {"start_time", {start_time_}},
                  {"steps", {static_cast<double>(progress_.steps)}},
                  {"natural_step", {natural_step_}},
                  {"multigrid_basis", read_reals(domain_.queue, history.basis)},
                  {"multigrid_best_rate", {history.best_rate}},
                  {"multigrid_waste", {history.waste}}};
  for (const auto& [name, array] : now_.arrays()) made[name] = read_reals(domain_.queue, *array);
  return made;
}

void Flow::resume(const Checkpoint& checkpoint) {
  const auto number = [&](const char* name) { return entry_of(checkpoint, name, 1)[0]; };
  const auto restore = [&](const char* name, const Array& array) {
    domain_.write(array, entry_of(checkpoint, name, array.size()));
  };
  checked_alpha(entry_of(checkpoint, "alpha", domain_.grid.cells), domain_.grid.cells);
  for (const auto& [name, array] : now_.arrays()) restore(name, *array);
  assign(domain_.queue, next_.alpha, now_.alpha);
  const Array basis = domain_.blank(domain_.grid.cells);
  restore("multigrid_basis", basis);
  projection_.solver.adopt({basis, number("multigrid_best_rate"), number("multigrid_waste")});
  progress_.time = number("time");
  progress_.steps = std::llround(number("steps"));
  start_time_ = number("start_time");
  natural_step_ = number("natural_step");
  if (natural_step_ <= 0) fail(Fault::invalid_argument, "the checkpoint's step is not positive");
  const Recycler recycler(&domain_.queue.device(), &stock_);
  locate_interface();
  turnover_ = pace_of(now_).turnover;
}

}  // namespace navatala::rt::cfd
