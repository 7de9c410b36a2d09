// Makes a sound call of each C operation, and then spoils its arguments one at a time.
#include <navatala/navatala_ffi.h>

#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "check.h"

namespace {

using Buffer = NavatalaGpuBuffer;
constexpr auto f32 = NAVATALA_DTYPE_FLOAT32;
constexpr auto i32 = NAVATALA_DTYPE_INT32;
constexpr auto plain = NAVATALA_MATRIX_OP_NONE;
constexpr auto lower = NAVATALA_TRIANGLE_LOWER;
constexpr auto sum = NAVATALA_REDUCTION_SUM;

void require(NavatalaErrorCode code) {
  if (code == NAVATALA_SUCCESS) return;
  printf("error %d: %s\n", code, navatala_get_last_error());
  std::abort();
}

// A handle of each kind on one device. Every buffer is exactly as large as its call needs.
class Handles {
 public:
  explicit Handles(NavatalaBackend backend) {
    require(navatala_gpu_create_context(backend, 0, &context));
    require(navatala_gpu_create_queue(context, -1, &queue));
    require(navatala_gpu_create_event(context, &event));
    require(navatala_gpu_event_record(event, queue));
    require(navatala_gpu_create_csr(of({0, 1, 2}), of({0, 1}), of({2.F, 4.F}), 2, 2, 2, f32, i32,
                                    queue, &matrix));
    require(navatala_gpu_create_amg(matrix, nullptr, 0, nullptr, queue, &amg));
    Buffer* scaled = ones<float>(1);
    require(navatala_gpu_queue_begin_capture(queue));
    require(navatala_gpu_scal_f32(scaled, 1, 1, queue));
    require(navatala_gpu_queue_end_capture(queue, &graph));
  }
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    navatala_gpu_destroy_context(context);
    for (Buffer* buffer : buffers_) navatala_gpu_destroy_buffer(buffer);
    navatala_gpu_destroy_queue(queue);
    navatala_gpu_destroy_event(event);
    navatala_gpu_destroy_csr(matrix);
    navatala_gpu_destroy_amg(amg);
    navatala_gpu_destroy_graph(graph);
  }

  Buffer* holding(const void* values, size_t bytes) {
    Buffer*& buffer = buffers_.emplace_back();
    require(navatala_gpu_create_buffer(context, bytes, &buffer));
    require(navatala_gpu_copy_h2d(buffer, values, bytes, nullptr));
    return buffer;
  }
  template <typename T>
  Buffer* of(std::initializer_list<T> values) {
    return holding(values.begin(), values.size() * sizeof(T));
  }
  template <typename T>
  Buffer* ones(size_t count) {
    return holding(std::vector<T>(count, 1).data(), count * sizeof(T));
  }

  NavatalaGpuContext* context = nullptr;
  NavatalaGpuQueue* queue = nullptr;
  NavatalaGpuEvent* event = nullptr;
  NavatalaGpuCsr* matrix = nullptr;
  NavatalaGpuAmg* amg = nullptr;
  NavatalaGpuGraph* graph = nullptr;

 private:
  std::vector<Buffer*> buffers_;
};

Handles* own;
// Null if this host has one backend.
Handles* foreign;

std::string bytes_of(const Buffer* buffer) {
  std::string bytes(navatala_gpu_buffer_size(const_cast<Buffer*>(buffer)), 0);
  require(navatala_gpu_copy_d2h(buffer, bytes.data(), bytes.size(), nullptr));
  return bytes;
}

template <typename T, typename Handle>
constexpr bool points_to = std::is_same_v<T, Handle*> || std::is_same_v<T, const Handle*>;

template <typename T>
void add_foreign_handle(std::vector<T>& values) {
  if constexpr (points_to<T, NavatalaGpuQueue>) values.push_back(foreign->queue);
  if constexpr (points_to<T, NavatalaGpuEvent>) values.push_back(foreign->event);
  if constexpr (points_to<T, NavatalaGpuCsr>) values.push_back(foreign->matrix);
  if constexpr (points_to<T, NavatalaGpuAmg>) values.push_back(foreign->amg);
  if constexpr (points_to<T, NavatalaGpuGraph>) values.push_back(foreign->graph);
}

// What a parameter must refuse in place of `sound`.
template <typename T>
std::vector<T> spoiled(T sound, bool may_be_null) {
  std::vector<T> values;
  if constexpr (std::is_same_v<T, size_t>) {
    values = {size_t{1} << 40, SIZE_MAX / 2 + 1, SIZE_MAX};
  } else if constexpr (std::is_pointer_v<T>) {
    if (sound == nullptr) return values;
    if (!may_be_null) values.push_back(nullptr);
    if constexpr (points_to<T, Buffer>) {
      const std::string bytes = bytes_of(sound);
      values.push_back(own->holding(bytes.data(), bytes.size() - 1));
      if (foreign != nullptr) values.push_back(foreign->holding(bytes.data(), bytes.size()));
    } else if (foreign != nullptr) {
      add_foreign_handle(values);
    }
  }
  return values;
}

// `rules` has a letter for each parameter that differs: n may be null, and - is never spoiled.
// A queue may be null unless it has a q.
template <typename... Parameters>
void probe(const char* name, const std::string& rules, NavatalaErrorCode (*function)(Parameters...),
           std::type_identity_t<Parameters>... given) {
  const std::tuple sound{given...};
  const auto contents = [&] {
    const auto of = []<typename T>(T argument) {
      if constexpr (points_to<T, Buffer>) return argument != nullptr ? bytes_of(argument) : "";
      return std::string();
    };
    return (of(given) + ...);
  };
  const std::string before = contents();
  const auto spoil = [&]<size_t position>() {
    using T = std::tuple_element_t<position, std::tuple<Parameters...>>;
    const char rule = position < rules.size() ? rules[position] : '.';
    if (rule == '-') return;
    const bool may_be_null = rule == 'n' || (points_to<T, NavatalaGpuQueue> && rule != 'q');
    int number = 0;
    for (const T value : spoiled(std::get<position>(sound), may_be_null)) {
      auto arguments = sound;
      std::get<position>(arguments) = value;
      const NavatalaErrorCode code = std::apply(function, arguments);
      const bool is_refused = code == NAVATALA_INVALID_PARAM || code == NAVATALA_OVERFLOW_ERROR;
      if (!is_refused)
        printf("%s, parameter %zu, value %d: code %d\n", name, position, number, code);
      CHECK(is_refused);
      ++number;
    }
  };
  [&]<size_t... positions>(std::index_sequence<positions...>) {
    (spoil.template operator()<positions>(), ...);
  }(std::index_sequence_for<Parameters...>{});
  if (contents() != before) printf("%s wrote, and failed\n", name);
  CHECK(contents() == before);
  require(std::apply(function, sound));
}

#define PROBE(name, rules, ...) probe(#name, rules, navatala_gpu_##name, __VA_ARGS__)
#define PROBE_REALS(T, suffix)                                                                 \
  const auto v = [](size_t count) { return own->ones<T>(count); };                             \
  NavatalaGpuQueue* const q = own->queue;                                                      \
  PROBE(axpy_##suffix, "", v(3), v(3), 2, 3, q);                                               \
  PROBE(scal_##suffix, "", v(3), 2, 3, q);                                                     \
  PROBE(dot_##suffix, "", v(3), v(3), v(1), 3, q);                                             \
  PROBE(nrm2_##suffix, "", v(3), v(1), 3, q);                                                  \
  PROBE(asum_##suffix, "", v(3), v(1), 3, q);                                                  \
  PROBE(iamax_##suffix, "", v(3), own->ones<int64_t>(1), 3, q);                                \
  PROBE(gemv_##suffix, "", v(6), v(3), v(2), 2, 3, 1, 1, plain, q);                            \
  PROBE(ger_##suffix, "", v(2), v(3), v(6), 2, 3, 1, q);                                       \
  PROBE(gemm_##suffix, "", v(8), v(12), v(6), 2, 3, 4, 1, 1, q);                               \
  PROBE(syrk_##suffix, "", v(6), v(4), 2, 3, 1, 1, plain, lower, q);                           \
  PROBE(trsm_##suffix, "", v(4), v(6), v(6), 2, 3, 2, plain, NAVATALA_SIDE_LEFT, lower, 0, q); \
  PROBE(csr_spmv_##suffix, "", own->of({0, 1, 2}), own->of({0, 2}), v(2), v(3), v(2), 2, 3, 2, q)

Buffer* reals(size_t count) { return own->ones<float>(count); }
Buffer* ints(size_t count) { return own->ones<int32_t>(count); }
Buffer* longs(size_t count) { return own->ones<int64_t>(count); }
Buffer* halves(size_t count) { return own->ones<uint16_t>(count); }

void probe_singles() { PROBE_REALS(float, f32); }
void probe_doubles() { PROBE_REALS(double, f64); }

void probe_runtime(NavatalaGpuQueue* q) {
  float host[2] = {};
  PROBE(buffer_fill, "-", reals(2), 7, q);
  PROBE(copy_h2d, "", reals(2), host, 8, q);
  PROBE(copy_d2h, "", reals(2), host, 8, q);
  PROBE(copy_d2d, "", reals(2), reals(2), 8, q);
  PROBE(copy_h2d_offset, "", reals(3), 4, host, 8, q);
  PROBE(copy_d2h_offset, "", reals(3), 4, host, 8, q);
  PROBE(copy_d2d_offset, "", reals(3), 4, reals(4), 8, 8, q);
  PROBE(event_record, "", own->event, q);
  PROBE(event_wait, "", q, own->event);
  PROBE(launch_graph, "", q, own->graph);
  probe("event_elapsed_ms", "", navatala_event_elapsed_ms, own->event, own->event, host);
}

void probe_products(NavatalaGpuQueue* q) {
  const NavatalaMatrixLayout packed{};
  PROBE(gemm_f16_f32, "", halves(8), halves(12), reals(6), 2, 3, 4, 1, 1, q);
  PROBE(gemm_f16_f32_ex, "", halves(8), halves(12), reals(6), 2, 3, 4, 1, 1, plain, plain, q);
  PROBE(gemm_f16_f32_strided_batched, "", halves(16), halves(24), reals(12), 2, 3, 4, 1, 1, plain,
        plain, 8, 12, 6, 2, q);
  PROBE(gemm_strided, "", reals(8), reals(12), reals(6), 2, 3, 4, 1, 1, &packed, &packed, &packed,
        1, q);
  const int32_t modes[] = {'i', 'j'};
  const int64_t extents[] = {2, 3};
  const NavatalaTensorLayout ij{f32, 2, modes, extents, nullptr, 0};
  const NavatalaTensorLayout i{f32, 1, modes, extents, nullptr, 0};
  PROBE(tensor_contract, "", reals(6), &ij, reals(6), &ij, reals(2), reals(2), &i, 1, 1, q);
  PROBE(tensor_permute, "", reals(6), &ij, reals(6), &ij, 2, q);
  PROBE(tensor_reduce, "", reals(6), &ij, reals(2), &i, sum, 1, 1, q);
}

void probe_primitives(NavatalaGpuQueue* q) {
  PROBE(reduce, "", reals(3), reals(1), 3, f32, sum, q);
  PROBE(segmented_reduce, "", reals(3), own->of({0, 2, 3}), reals(2), 3, 2, f32, i32, sum, q);
  PROBE(scan, "", reals(6), reals(6), 2, 3, f32, f32, 0, q);
  PROBE(sort, ".nn", reals(6), reals(6), longs(6), 2, 3, f32, 0, q);
  PROBE(sort_pairs, "", reals(3), ints(3), reals(3), ints(3), 3, f32, i32, 0, q);
  PROBE(top_k, ".nn", reals(6), reals(4), longs(4), 2, 3, 2, f32, 0, q);
  PROBE(compact, "", reals(3), ints(3), reals(3), ints(1), 3, f32, q);
  PROBE(histogram, "", reals(3), own->of({0.F, 1.F, 2.F}), ints(2), 3, 2, f32, q);
  PROBE(bincount, "", ints(3), ints(2), 3, 2, i32, q);
  PROBE(gather, "", reals(6), ints(4), reals(12), 2, 3, 4, f32, i32, q);
  PROBE(scatter, "", reals(12), ints(4), reals(6), 2, 3, 4, f32, i32, q);
  PROBE(fill_random, "....--", reals(3), 3, f32, NAVATALA_DISTRIBUTION_UNIFORM, 1, 2, q);
}

// Columns of three rows.
void probe_columns(NavatalaGpuQueue* q) {
  const auto mask = [] { return ints(1); };
#define PROBE_COLUMNS(column, suffix)                                                            \
  PROBE(dataframe_fill_null_##suffix, "", column(3), mask(), column(3), mask(), 2, 3, q);        \
  PROBE(dataframe_gather_##suffix, "", column(3), mask(), ints(2), column(2), mask(), 3, 2, q);  \
  PROBE(dataframe_scatter_##suffix, "", column(3), mask(), ints(3), column(2), mask(), 3, 2, q); \
  PROBE(dataframe_compact_by_mask_##suffix, "", column(3), mask(), ints(3), own->of({0, 1, 2}),  \
        column(3), mask(), 3, 3, q);                                                             \
  PROBE(dataframe_fill_constant_##suffix, "", column(3), 2, 3, q)
  PROBE_COLUMNS(reals, f32);
  PROBE_COLUMNS(ints, i32);
  PROBE(dataframe_reduce_sum_f32, "", reals(3), mask(), reals(1), mask(), 3, q);
  PROBE(dataframe_reduce_sum_i32_to_i64, "", ints(3), mask(), longs(1), mask(), 3, q);
  PROBE(dataframe_reduce_min_i32, "", ints(3), mask(), ints(1), mask(), 3, q);
  PROBE(dataframe_reduce_max_i32, "", ints(3), mask(), ints(1), mask(), 3, q);
  PROBE(dataframe_coalesce_f32, "", reals(3), mask(), reals(3), mask(), reals(3), mask(), 3, q);
  PROBE(dataframe_copy_if_valid_f32, "", reals(3), mask(), mask(), reals(3), mask(), 3, q);
  PROBE(dataframe_inclusive_scan_sum_f32, "", reals(3), mask(), reals(3), mask(), 3, q);
  PROBE(dataframe_inclusive_scan_sum_i32_to_i64_skip_nulls, "", ints(3), mask(), longs(3), mask(),
        3, q);
  PROBE(dataframe_count_valid_u32, "", mask(), ints(1), 3, q);
  PROBE(dataframe_is_valid_u8, "", mask(), own->ones<uint8_t>(3), 3, q);
  PROBE(dataframe_is_null_u8, "", mask(), own->ones<uint8_t>(3), 3, q);
  PROBE(dataframe_fill_range_i32, "", ints(3), 2, 3, q);
  PROBE(dataframe_fill_validity_all_valid_u32, "", mask(), 3, q);
  PROBE(dataframe_fill_validity_all_null_u32, "", mask(), 3, q);
  PROBE(ml_mse_f32, "", reals(3), reals(3), reals(1), 3, q);
  PROBE(ml_rmse_f32, "", reals(3), reals(3), reals(1), 3, q);
  PROBE(ml_mae_f32, "", reals(3), reals(3), reals(1), 3, q);
  PROBE(ml_mape_f32, "", reals(3), reals(3), reals(1), 3, q);
  PROBE(ml_r2_score_f32, "", reals(3), reals(3), reals(1), reals(1), 3, q);
  PROBE(ml_explained_variance_score_f32, "", reals(3), reals(3), reals(1), reals(1), reals(1), 3,
        q);
  PROBE(graph_out_degree_u32, "", own->of({0, 1, 3}), ints(2), 2, q);
  PROBE(graph_in_degree_u32, "", own->of({0, 1, 3}), ints(2), 2, q);
}

int identity(void* /*data*/, const Buffer* x, Buffer* y, NavatalaGpuQueue* queue) {
  return navatala_gpu_copy_d2d(y, x, 8, queue);
}

void probe_sparse(NavatalaGpuQueue* q) {
  NavatalaGpuCsr* const a = own->matrix;
  NavatalaGpuCsr* made[5] = {};
  PROBE(create_csr, "", own->of({0, 1, 2}), ints(2), reals(2), 2, 2, 2, f32, i32, q, &made[0]);
  PROBE(create_csr_from_coo, "", ints(3), ints(3), reals(3), 2, 2, 3, f32, i32, q, &made[1]);
  PROBE(csr_spgemm, "", a, a, q, &made[2]);
  PROBE(csr_add, "", a, a, 1, 1, q, &made[3]);
  PROBE(csr_transpose, "", a, q, &made[4]);
  for (NavatalaGpuCsr* matrix : made) navatala_gpu_destroy_csr(matrix);
  PROBE(csr_multiply, "", a, reals(6), reals(6), 3, 1, 1, q);
  PROBE(csr_diagonal, "", a, reals(2), q);
  PROBE(csr_solve_triangular, "", a, reals(6), reals(6), 3, lower, 0, q);

  NavatalaSolveReport report = NAVATALA_SOLVE_REPORT_INIT;
  PROBE(csr_solve, "..n", a, reals(2), reals(2), reals(2), 1, nullptr, q, &report);
  PROBE(operator_solve, "...n", identity, nullptr, reals(2), reals(2), reals(2), 2, 1, f32, nullptr,
        q, &report);
  NavatalaGpuAmg* amg = nullptr;
  PROBE(create_amg, "", a, reals(2), 1, nullptr, q, &amg);
  navatala_gpu_destroy_amg(amg);
  PROBE(amg_update, "", own->amg, a, q);
  PROBE(amg_apply, "", own->amg, reals(2), reals(2), q);
}

void probe_backend(NavatalaBackend backend) {
  NavatalaBackendCapabilities device{};
  require(navatala_get_backend_capabilities(backend, 0, &device));
  printf("%s\n", device.device_name);
  probe_singles();
  if (device.supports_fp64 != 0) probe_doubles();
  for (const auto group :
       {probe_runtime, probe_products, probe_primitives, probe_columns, probe_sparse}) {
    group(own->queue);
  }
}

}  // namespace

int main() {
  const char* const names[] = {"cuda", "hip", "metal", "opencl", "vulkan", "cpu"};
  const char* expected = std::getenv("NAVATALA_TEST_BACKENDS");
  std::vector<NavatalaBackend> backends;
  for (int number = 0; number <= NAVATALA_BACKEND_CPU_FFI; ++number) {
    const auto backend = static_cast<NavatalaBackend>(number);
    if (expected != nullptr ? std::strstr(expected, names[number]) != nullptr
                            : navatala_is_backend_available(backend) != 0) {
      backends.push_back(backend);
    }
  }
  for (size_t i = 0; i < backends.size(); ++i) {
    Handles here(backends[i]);
    Handles there(backends[(i + 1) % backends.size()]);
    own = &here;
    foreign = backends.size() > 1 ? &there : nullptr;
    probe_backend(backends[i]);
  }
  return failed_checks != 0 ? 1 : 0;
}
