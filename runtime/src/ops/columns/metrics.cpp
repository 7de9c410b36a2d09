// How far predictions are from their targets.
#include "kernels/metrics.hpp"

#include "ops/columns/operands.hpp"

namespace navatala::rt::columns {
namespace {

DType check_metric(const Queue& queue, const Named& actual, const Named& predicted,
                   const Named& result, std::int64_t count) {
  const DType dtype = check_values(queue, actual, Kind::real, Count(count));
  check_rows(queue, predicted, dtype, Count(count));
  check_scalar(queue, result, dtype);
  check_target(queue, result, {apart(actual), apart(predicted)});
  if (count == 0) fail(Fault::invalid_argument, "count must be at least 1 for a metric, got 0");
  return dtype;
}

}  // namespace

void mean_error(Queue& queue, MeanError error, const Named& actual, const Named& predicted,
                const Named& result, std::int64_t count) {
  const DType dtype = check_metric(queue, actual, predicted, result, count);
  const Array targets = packed(queue, actual.array);
  const Array guesses = packed(queue, predicted.array);
  with_real_type(dtype, [&]<typename T>(T) {
    if (error == MeanError::squared || error == MeanError::root_squared) {
      kernels::squared_error(queue, error == MeanError::root_squared, in<T>(targets),
                             in<T>(guesses), out<T>(result.array));
    } else {
      kernels::absolute_error(queue, in<T>(targets), in<T>(guesses), out<T>(result.array),
                              error == MeanError::percentage);
    }
  });
}

void explained_share(Queue& queue, const Named& actual, const Named& predicted,
                     const Named* mean_error, const Named& mean_actual, const Named& result,
                     std::int64_t count) {
  const DType dtype = check_metric(queue, actual, predicted, result, count);
  for (const Named* mean : {mean_error, &mean_actual}) {
    if (mean == nullptr) continue;
    check_scalar(queue, *mean, dtype);
    check_target(queue, result, {apart(*mean)});
  }
  with_real_type(dtype, [&]<typename T>(T) {
    kernels::explained_share(
        queue, in<T>(packed(queue, actual.array)), in<T>(packed(queue, predicted.array)),
        mean_error != nullptr ? in<T>(mean_error->array) : absent<const T>(mean_actual.array),
        in<T>(mean_actual.array), out<T>(result.array));
  });
}

}  // namespace navatala::rt::columns
