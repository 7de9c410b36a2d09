// The C++ facade on every backend that this host has, or on those of NAVATALA_TEST_BACKENDS.
#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <navatala/backend.hpp>
#include <navatala/buffer.hpp>
#include <navatala/linalg.hpp>
#include <navatala/navatala.hpp>
#include <navatala/resource.hpp>
#include <navatala/types.hpp>
#include <string>
#include <thread>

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

bool refused(const status& outcome, const char* words) {
  return outcome.error() == error_code::invalid_param && outcome.message().starts_with(words);
}

template <typename T>
void test_dense(resources& device, data_type type) {
  using values = std::vector<T>;
  const queue& on = device.default_queue();
  const buffer a = upload<T>(device, {1, 2, 3, 4}, type);
  buffer x = upload<T>(device, {1, -2}, type);
  buffer y = upload<T>(device, {1, 1}, type);
  buffer c = upload<T>(device, {0, 0, 0, 0}, type);
  buffer place = buffer::create(device, {}, data_type::int64).value();

  CHECK(linalg::scal(x, 2, 2, on) && x.to_host<T>(device) == values{2, -4});
  CHECK(linalg::asum(x, y, 2, on) && y.to_host<T>(device) == values{6, 1});
  CHECK(linalg::iamax(x, place, 2, on) && place.to_host<std::int64_t>(device)[0] == 1);
  CHECK(linalg::gemv(a, x, y, 2, 2, 1, 2, NAVATALA_MATRIX_OP_TRANSPOSE, on));
  CHECK(y.to_host<T>(device) == values{2, -10});
  CHECK(linalg::ger(x, y, c, 2, 2, 0.5, on) && c.to_host<T>(device) == values{2, -10, -4, 20});
  CHECK(linalg::syrk(a, c, 2, 2, 1, 0, NAVATALA_MATRIX_OP_NONE, NAVATALA_TRIANGLE_LOWER, on));
  CHECK(c.to_host<T>(device) == values{5, -10, 11, 25});
  CHECK(linalg::trsm(a, x, y, 2, 1, 1, NAVATALA_MATRIX_OP_NONE, NAVATALA_SIDE_LEFT,
                     NAVATALA_TRIANGLE_LOWER, true, on));
  CHECK(y.to_host<T>(device) == values{2, -10});
  // Each column of a, times x.
  CHECK(linalg::gemm_strided(
      a, x, y, 1, 1, 2, 1, 0,
      {.transpose = NAVATALA_MATRIX_OP_TRANSPOSE, .leading_dimension = 2, .batch_stride = 1}, {},
      {.batch_stride = 1}, 2, on));
  CHECK(y.to_host<T>(device) == values{-10, -12});

  CHECK(refused(linalg::iamax(x, y, 2, on), "result must be int64"));
  CHECK(refused(linalg::asum(x, place, 2, on), "result must have the type of x"));
  CHECK(refused(linalg::gemm_f16_f32(a, a, c, 2, 2, 2, 1, 0, on), "a must be float16"));
}

void test_halves(resources& device) {
  const queue& on = device.default_queue();
  const auto one_to_four = [&](std::uint16_t (*narrow)(float), data_type type) {
    return upload<std::uint16_t>(device, {narrow(1), narrow(2), narrow(3), narrow(4)}, type);
  };
  const buffer a = one_to_four(navatala_float_to_half, data_type::float16);
  const buffer brain = one_to_four(navatala_float_to_bfloat16, data_type::bf16);
  buffer c = buffer::create(device, {2, 2}, data_type::float32).value();
  const auto gives = [&](const status& outcome, const std::vector<float>& expected) {
    return outcome && c.to_host<float>(device) == expected;
  };
  const auto none = NAVATALA_MATRIX_OP_NONE;
  CHECK(gives(linalg::gemm_f16_f32(a, a, c, 2, 2, 2, 1, 0, on), {7, 10, 15, 22}));
  CHECK(
      gives(linalg::gemm_f16_f32_ex(a, a, c, 2, 2, 2, 1, 0, NAVATALA_MATRIX_OP_TRANSPOSE, none, on),
            {10, 14, 14, 20}));
  CHECK(gives(
      linalg::gemm_f16_f32_strided_batched(a, a, c, 1, 1, 1, 2, 0, none, none, 1, 0, 1, 4, on),
      {2, 4, 6, 8}));
  CHECK(gives(linalg::gemm_strided(brain, brain, c, 2, 2, 2, 1, 0, {}, {}, {}, 1, on),
              {7, 10, 15, 22}));
}

void test_tensors(resources& device) {
  using floats = std::vector<float>;
  const queue& on = device.default_queue();
  const buffer a = upload<float>(device, {1, 2, 3, 4}, data_type::float32);
  const buffer b = upload<float>(device, {5, 6, 7, 8}, data_type::float32);
  buffer out = upload<float>(device, {0, 0, 0, 0}, data_type::float32);
  const tensor::layout ij{{'i', 'j'}, {2, 2}};
  const tensor::layout i{{'i'}, {2}};
  CHECK(tensor::contract(a, ij, b, ij, nullptr, out, i, 1, 0, on) &&
        out.to_host<float>(device) == floats{17, 53, 0, 0});
  CHECK(tensor::reduce(a, ij, out, i, NAVATALA_REDUCTION_PRODUCT, 1, 1, on) &&
        out.to_host<float>(device) == floats{19, 65, 0, 0});
  CHECK(tensor::permute(a, ij, out, {{'j', 'i'}, {2, 2}}, 2, on) &&
        out.to_host<float>(device) == floats{2, 6, 4, 8});
  CHECK(!tensor::permute(a, {{'i', 'j'}, {4}}, out, ij, 1, on));
  CHECK(!tensor::permute(a, ij, out, {{'i', 'j'}, {2, 2}, {1}}, 1, on));
}

void test_primitives(resources& device) {
  namespace prim = primitives;
  using floats = std::vector<float>;
  using ints = std::vector<std::int32_t>;
  using longs = std::vector<std::int64_t>;
  const queue& on = device.default_queue();
  const buffer x = upload<float>(device, {3, 1, 4, 2}, data_type::float32);
  const buffer edges = upload<float>(device, {0, 1.5, 4}, data_type::float32);
  const buffer picks = upload<std::int32_t>(device, {0, 3, 3, 1}, data_type::int32);
  const buffer offsets = upload<std::int64_t>(device, {0, 1, 4}, data_type::int64);
  buffer out = upload<float>(device, {0, 0, 0, 0}, data_type::float32);
  buffer counts = upload<std::int32_t>(device, {0, 0, 0, 0}, data_type::int32);
  buffer wide = buffer::create(device, {4}, data_type::int64).value();
  const auto gives = [&](const status& outcome, const floats& expected) {
    return outcome && out.to_host<float>(device) == expected;
  };

  CHECK(gives(prim::reduce(x, out, 4, NAVATALA_REDUCTION_MAX, on), {4, 0, 0, 0}));
  CHECK(gives(prim::segmented_reduce(x, offsets, out, 4, 2, NAVATALA_REDUCTION_SUM, on),
              {3, 7, 0, 0}));
  CHECK(prim::scan(picks, wide, 1, 4, true, on) &&
        wide.to_host<std::int64_t>(device) == longs{0, 0, 3, 6});
  CHECK(gives(prim::sort(x, &out, nullptr, 2, 2, false, on), {1, 3, 2, 4}));
  CHECK(gives(prim::top_k(x, out, wide, 1, 4, 2, true, on), {4, 3, 2, 4}));
  CHECK(wide.to_host<std::int64_t>(device) == longs{2, 0, 3, 6});
  CHECK(gives(prim::sort_pairs(picks, x, counts, out, 4, true, on), {1, 4, 2, 3}));
  CHECK(gives(prim::compact(edges, picks, out, counts, 3, on), {1.5, 4, 2, 3}));
  CHECK(counts.to_host<std::int32_t>(device) == ints{2, 3, 1, 0});
  CHECK(prim::bincount(picks, counts, 4, 4, on) &&
        counts.to_host<std::int32_t>(device) == ints{1, 1, 0, 2});
  CHECK(prim::histogram(x, edges, counts, 4, 2, on) &&
        counts.to_host<std::int32_t>(device) == ints{1, 3, 0, 2});
  CHECK(gives(prim::gather(x, picks, out, 4, 1, 4, on), {3, 2, 2, 1}));
  CHECK(gives(prim::scatter(x, picks, out, 4, 1, 4, on), {3, 2, 2, 4}));
  buffer bits = buffer::create(device, {1}, data_type::uint32).value();
  CHECK(prim::fill_random(bits, 1, NAVATALA_DISTRIBUTION_BITS, 0, 0, on));
  CHECK(bits.to_host<std::uint32_t>(device)[0] == 0x6627E8D5);

  CHECK(refused(prim::sort(x, nullptr, &counts, 1, 2, false, on), "indices must be int64"));
  CHECK(refused(prim::gather(x, picks, counts, 4, 1, 4, on), "out must have the type of source"));
  CHECK(refused(prim::compact(x, x, out, counts, 4, on), "flags must be"));
}

static_assert(std::is_nothrow_move_constructible_v<sparse::csr_matrix> &&
              !std::is_copy_constructible_v<sparse::csr_matrix>);

// [[2, 0], [3, 4]], whose buffers are gone when it is used.
sparse::csr_matrix lower_triangle(resources& device) {
  return sparse::csr_matrix::create(upload<std::int64_t>(device, {0, 1, 3}, data_type::int64),
                                    upload<std::int64_t>(device, {0, 1, 0}, data_type::int64),
                                    upload<float>(device, {2, 4, 3}, data_type::float32), 2, 2, 3,
                                    device.default_queue())
      .value();
}

void test_sparse(resources& device) {
  using floats = std::vector<float>;
  const queue& on = device.default_queue();
  const sparse::csr_matrix a = lower_triangle(device);
  const buffer x = upload<float>(device, {1, 2}, data_type::float32);
  buffer y = upload<float>(device, {1, 1}, data_type::float32);
  buffer places = upload<std::int32_t>(device, {1, 1}, data_type::int32);
  CHECK(a.dtype() == data_type::float32 && a.index_dtype() == data_type::int64);
  CHECK(sparse::diagonal(a, y, on) && y.to_host<float>(device) == floats{2, 4});
  CHECK(sparse::multiply(a, x, y, 1, 2, -1, on) && y.to_host<float>(device) == floats{2, 18});
  CHECK(sparse::solve_triangular(a, y, y, 1, NAVATALA_TRIANGLE_LOWER, true, on));
  CHECK(y.to_host<float>(device) == floats{2, 12});

  const sparse::csr_matrix flipped = sparse::transpose(a, on).value();
  CHECK(flipped.row_offsets().to_host<std::int32_t>(device) == std::vector<std::int32_t>{0, 2, 3});
  CHECK(flipped.col_indices().to_host<std::int32_t>(device) == std::vector<std::int32_t>{0, 1, 1});
  CHECK(sparse::add(a, flipped, 1, 2, on).value().values().to_host<float>(device) ==
        floats{6, 6, 3, 12});
  CHECK(sparse::spgemm(a, flipped, on).value().values().to_host<float>(device) ==
        floats{4, 6, 6, 25});
  const auto summed = sparse::csr_matrix::from_coo(places, places, x, 2, 3, 2, on).value();
  CHECK(summed.rows() == 2 && summed.cols() == 3 && summed.nnz() == 1);
  CHECK(summed.values().to_host<float>(device) == floats{3});

  CHECK(refused(sparse::multiply(a, x, places, 1, 1, 0, on), "y must have the type of a"));
  CHECK(sparse::csr_matrix::create(places, x, x, 1, 2, 2, on)
            .message()
            .starts_with("col_indices must"));
  CHECK(sparse::add(a, summed, 1, 1, on).error() == error_code::invalid_param);
}

// The threads all find that the indices were written, and race to check them again.
void test_matrix_among_threads(resources& device) {
  const sparse::csr_matrix a = lower_triangle(device);
  const std::vector<std::int64_t> columns{1, 1, 0};
  a.col_indices().copy_from_host(std::span(columns), device.default_queue());
  const buffer x = upload<float>(device, {1, 2}, data_type::float32);
  std::array<std::vector<float>, 4> products;
  std::vector<std::thread> threads;
  threads.reserve(products.size());
  for (std::vector<float>& product : products) {
    threads.emplace_back([&] {
      const queue own = device.create_queue().value();
      buffer y = buffer::create(device, {2}, data_type::float32).value();
      sparse::multiply(a, x, y, 1, 1, 0, own).value();
      product = y.to_host<float>(device);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<float>& product : products) CHECK(product == std::vector<float>{4, 11});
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

void test_solvers(resources& device) {
  using floats = std::vector<float>;
  const auto is_solution = [&](const buffer& x) {
    const floats found = x.to_host<float>(device);
    return std::abs(found[0] - 1) < 1e-4F && std::abs(found[1] - 2) < 1e-4F;
  };
  const queue& on = device.default_queue();
  const sparse::csr_matrix a = lower_triangle(device);
  buffer b = upload<float>(device, {1, 2}, data_type::float32);
  buffer x = upload<float>(device, {1, 2}, data_type::float32);
  sparse::multiply(a, x, b, 1, 1, 0, on).value();

  auto amg = sparse::amg::create(a, {}, on).value();
  CHECK(amg.update(a, on) && amg.levels().size() == 1 && amg.levels()[0].nnz == 3);
  CHECK(linalg::scal(x, 0, 2, on) && amg.apply(b, x, on) && is_solution(x));
  const auto reports = sparse::solve(a, b, nullptr, x, 1, {.rtol = 1e-5, .amg = &amg}, on).value();
  CHECK(reports.size() == 1 && reports[0].converged() && reports[0].iterations == 1);

  const auto product = [&](const buffer& from, buffer& to) {
    sparse::multiply(a, from, to, 1, 1, 0, on).value();
  };
  sparse::solve_options options{.method = NAVATALA_METHOD_GMRES, .rtol = 1e-5};
  CHECK(linalg::scal(x, 0, 2, on));
  CHECK(sparse::solve(product, b, nullptr, x, 2, 1, options, on).value()[0].converged());
  options.progress = [](std::int64_t, double) { status(error_code::not_found, "stop").value(); };
  CHECK(thrown_by([&] { (void)sparse::solve(product, b, nullptr, x, 2, 1, options, on); }) ==
        error_code::not_found);
  CHECK(is_solution(x));
  buffer whole = upload<std::int32_t>(device, {0, 0}, data_type::int32);
  CHECK(sparse::solve(a, b, nullptr, whole, 1, {}, on).message() == "x must have the type of b");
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

template <typename... Enum>
constexpr bool count_from_zero(Enum... values) {
  int next = 0;
  return ((static_cast<int>(values) == next++) && ...);
}

// What programs written for ABI revision 6 count on, beyond the calls above.
void test_older_names(backend which) {
  using enum data_type;
  static_assert(count_from_zero(float32, float16, bf16, int8, uint8, int32, uint32, int64, uint64,
                                float64, int16, uint16));
  static_assert(count_from_zero(backend::cuda, backend::hip, backend::metal, backend::opencl,
                                backend::vulkan));
  static_assert(count_from_zero(queue::priority::high) &&
                static_cast<int>(priority::normal) == -1 && static_cast<int>(priority::low) == -2);
  static_assert(static_cast<int>(backend::auto_select) == 255 &&
                static_cast<int>(error_code::out_of_bounds) == 14);
  static_assert(std::is_base_of_v<std::runtime_error, exception>);
  static_assert(!std::is_copy_constructible_v<resources> && !std::is_copy_constructible_v<queue> &&
                !std::is_copy_constructible_v<buffer>);
  CHECK(std::string(backend_name(backend::opencl)) == "OpenCL");
  CHECK(std::string(error_code_name(error_code::not_found)) == "not_found");

  auto device = resources::create(0, which).value();
  const queue& on = device.default_queue();
  std::array<float, 2> host{1, 2};
  buffer x = buffer::create(device, std::span<const float>(host), {2}, float32, on).value();
  host[0] = 3;
  x.copy_from_host(std::span<const float>(host), on);
  host = {};
  x.copy_to_host(std::span<float>(host), on);
  on.sync();
  CHECK(on.is_ready() && host[0] == 3 && x.shape().size() == 1 && x.dtype() == float32);
  CHECK(device.handle() != nullptr && on.handle() != nullptr && x.handle() != nullptr);
}

bool is_wanted(backend which) {
  const char* wanted = std::getenv("NAVATALA_TEST_BACKENDS");
  std::string name = backend_name(which);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return wanted == nullptr || std::string(wanted).find(name) != std::string::npos;
}

}  // namespace

int main() try {
  test_errors();
  for (const backend which : available_backends()) {
    if (!is_wanted(which)) continue;
    auto device = resources::create(which).value();
    CHECK(device.get_backend() == which && device.get_device_id() == 0);
    test_algebra<float>(device, data_type::float32);
    test_dense<float>(device, data_type::float32);
    if (device.capabilities().supports_fp64 != 0) {
      test_algebra<double>(device, data_type::float64);
      test_dense<double>(device, data_type::float64);
    }
    test_older_names(which);
    test_halves(device);
    test_primitives(device);
    test_tensors(device);
    test_sparse(device);
    test_matrix_among_threads(device);
    test_graphs(device);
    test_solvers(device);
  }
  return failed_checks != 0 ? 1 : 0;
} catch (const std::exception& error) {
  printf("%s\n", error.what());
  return 1;
}
