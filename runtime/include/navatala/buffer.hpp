#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "navatala/resource.hpp"

namespace navatala {

namespace sparse {
class csr_matrix;
}
namespace detail {
class solve_call;
}

// A row-major array on a device. Copies to and from the host are complete on return.
class buffer : public detail::owner<NavatalaGpuBuffer, navatala_gpu_destroy_buffer> {
 public:
  // Uninitialised.
  static result<buffer> create(resources& device, const std::vector<std::size_t>& shape,
                               data_type type) {
    std::size_t bytes = size_of(type);
    for (const std::size_t extent : shape) {
      if (extent != 0 && bytes > std::numeric_limits<std::size_t>::max() / extent) {
        return status(error_code::overflow_error, "the shape is too large");
      }
      bytes *= extent;
    }
    NavatalaGpuBuffer* made = nullptr;
    const status created(navatala_gpu_create_buffer(device.handle(), bytes, &made));
    if (!created) return created;
    return buffer(made, shape, type);
  }

  template <typename T>
  static result<buffer> create(resources& device, std::span<const T> data,
                               const std::vector<std::size_t>& shape, data_type type,
                               const queue& on) {
    auto made = create(device, shape, type);
    if (!made) return made;
    if (const status fits = made.value().check_host(data); !fits) return fits;
    const status copied(
        navatala_gpu_copy_h2d(made.value().handle(), data.data(), data.size_bytes(), on.handle()));
    if (!copied) return copied;
    return made;
  }

  template <typename T>
  static result<buffer> create(resources& device, std::span<const T> data,
                               const std::vector<std::size_t>& shape, data_type type) {
    return create(device, data, shape, type, device.default_queue());
  }

  template <typename T>
  void copy_to_host(std::span<T> host, const queue& on) const {
    // A larger span is room to spare.
    check_host(host.first(std::min(host.size(), num_elements()))).value();
    status(navatala_gpu_copy_d2h(handle(), host.data(), bytes(), on.handle())).value();
  }

  template <typename T>
  void copy_from_host(std::span<const T> host, const queue& on) {
    check_host(host).value();
    status(navatala_gpu_copy_h2d(handle(), host.data(), bytes(), on.handle())).value();
  }

  template <typename T>
  [[nodiscard]] std::vector<T> to_host(resources& device) const {
    std::vector<T> host(num_elements());
    copy_to_host(std::span<T>(host), device.default_queue());
    return host;
  }

  [[nodiscard]] const std::vector<std::size_t>& shape() const noexcept { return shape_; }
  [[nodiscard]] data_type dtype() const noexcept { return type_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return navatala_gpu_buffer_size(handle()); }
  [[nodiscard]] std::size_t num_elements() const noexcept { return bytes() / size_of(type_); }

 private:
  friend class sparse::csr_matrix;
  friend class detail::solve_call;

  buffer(NavatalaGpuBuffer* handle, std::vector<std::size_t> shape, data_type type)
      : owner(handle), shape_(std::move(shape)), type_(type) {}
  buffer(NavatalaGpuBuffer* handle, data_type type, detail::lent mark)
      : owner(handle, mark), shape_{bytes() / size_of(type)}, type_(type) {}

  template <typename T>
  [[nodiscard]] status check_host(std::span<T> host) const {
    const bool holds_floats = type_ == data_type::float32 || type_ == data_type::float64;
    const bool kinds_differ =
        std::is_arithmetic_v<T> && std::is_floating_point_v<T> != holds_floats;
    if (sizeof(T) != size_of(type_) || kinds_differ) {
      return {error_code::invalid_param, "the host's element type is not the buffer's"};
    }
    if (host.size() != num_elements()) {
      return {error_code::invalid_param, "the host has " + std::to_string(host.size()) +
                                             " elements, and the buffer " +
                                             std::to_string(num_elements())};
    }
    return {};
  }

  std::vector<std::size_t> shape_;
  data_type type_;
};

}  // namespace navatala
