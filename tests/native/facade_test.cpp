// The C++ facade on every backend that this host has.
#include <navatala/navatala.hpp>
#include <string>

#include "check.h"

using namespace navatala;

namespace {

template <typename T>
buffer upload(resources& device, const std::vector<T>& values, data_type type) {
  return buffer::create(device, std::span<const T>(values), {values.size()}, type).value();
}

template <typename T>
void test_algebra(resources& device, data_type type) {
  const queue on = device.create_queue(priority::high).value();
  const auto offsets = upload<std::uint32_t>(device, {0, 1, 2}, data_type::uint32);
  const auto columns = upload<std::uint32_t>(device, {1, 0}, data_type::uint32);
  const buffer x = upload<T>(device, {3, 4}, type);
  buffer y = upload<T>(device, {0, 0}, type);
  buffer scalar = buffer::create(device, {}, type).value();
  buffer square = buffer::create(device, {2, 2}, type).value();

  CHECK(sparse::csr_spmv(offsets, columns, x, x, y, 2, 2, 2, on));
  CHECK(linalg::axpy(x, y, -2.0F, 2, on));
  CHECK(y.to_host<T>(device) == std::vector<T>{6, 4});
  CHECK(linalg::dot(x, y, scalar, 2, on) && scalar.to_host<T>(device)[0] == 34);
  CHECK(linalg::nrm2(x, scalar, 2, on) && scalar.to_host<T>(device)[0] == 5);
  CHECK(linalg::gemm(x, y, square, 2, 2, 1, 1, 0, on));
  CHECK(square.to_host<T>(device) == std::vector<T>{18, 12, 24, 16});
  CHECK(square.num_elements() == 4 && square.bytes() == 4 * sizeof(T));

  event done = device.create_event().value();
  on.record(done);
  device.default_queue().wait_for(done);
  device.sync();
  CHECK(done.is_complete());

  CHECK(linalg::axpy(offsets, y, 1, 2, on).error() == error_code::invalid_param);
  const status undersized = linalg::axpy(x, y, 1, 3, on);
  CHECK(!undersized && undersized.message().starts_with("x has"));
}

template <typename Call>
error_code thrown_by(Call call) {
  try {
    call();
  } catch (const exception& error) {
    return error.code();
  }
  return error_code::success;
}

void test_graphs(resources& device) {
  const queue& on = device.default_queue();
  buffer x = upload<float>(device, {1, 2}, data_type::float32);
  CHECK(thrown_by([&] { (void)on.capture([&] { on.sync(); }); }) == error_code::runtime_error);
  const graph twice = on.capture([&] { linalg::axpy(x, x, 1, 2, on).value(); }).value();
  twice.launch(on);
  twice.launch(on);
  CHECK(x.to_host<float>(device) == std::vector<float>{4, 8});
}

void test_errors() {
  const auto missing = resources::create(7, backend::cpu);
  CHECK(!missing && std::string(error_code_name(missing.error())) == "not_found");
  CHECK(thrown_by([&] { (void)missing.value(); }) == error_code::not_found);

  auto cpu = resources::create(backend::cpu).value();
  const std::vector<float> two(2);
  CHECK(!buffer::create(cpu, std::span(two), {3}, data_type::float32));
  CHECK(!buffer::create(cpu, std::span(two), {2}, data_type::int32));
  CHECK(buffer::create(cpu, {SIZE_MAX, 2}, data_type::int8).error() == error_code::overflow_error);
  const buffer values = upload(cpu, two, data_type::float32);
  std::vector<float> one(1);
  CHECK(thrown_by([&] { values.copy_to_host(std::span(one), cpu.default_queue()); }) ==
        error_code::invalid_param);
}

}  // namespace

int main() try {
  test_errors();
  for (const backend which : available_backends()) {
    auto device = resources::create(which).value();
    CHECK(device.get_backend() == which && device.get_device_id() == 0);
    test_algebra<float>(device, data_type::float32);
    if (device.capabilities().has_float64 != 0) test_algebra<double>(device, data_type::float64);
    test_graphs(device);
  }
  return failed_checks != 0 ? 1 : 0;
} catch (const std::exception& error) {
  printf("%s\n", error.what());
  return 1;
}
