#include "kernels/primitives.hpp"
#include "ops/checks.hpp"
#include "ops/primitives.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {

void fill_random(Queue& queue, const Array& numbers, Distribution distribution, std::uint64_t seed,
                 std::uint64_t stream) {
  check_output(queue, numbers, "out", numbers.extents(), "", {});
  if (distribution == Distribution::bits) {
    check_dtype(numbers, "out", DType::uint32);
  } else {
    check_real(numbers, "out");
  }
  write_packed(queue, numbers, [&](const Array& target) {
    const bool is_aligned = target.address() % 16 == 0;
    if (distribution == Distribution::bits) {
      kernels::random_bits(queue, seed, stream, is_aligned, out<std::uint32_t>(target));
      return;
    }
    with_real_type(target.dtype, [&]<typename T>(T) {
      const bool is_normal = distribution == Distribution::normal;
      kernels::random_reals(queue, seed, stream, is_aligned, out<T>(target), is_normal);
    });
  });
}

}  // namespace navatala::rt
