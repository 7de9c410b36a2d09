// Tensor primitives. Arguments have the names that the operations use in their errors.
#include "ops/tensor.hpp"

#include "capi/arguments.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;
namespace tensor = rt::tensor;

namespace {

// A C character is taken for a letter, so that errors show it as one.
tensor::Mode mode_of(std::int32_t number) {
  return tensor::is_letter(number) ? tensor::letter_mode(static_cast<char>(number)) : number;
}

// How many elements the buffer must have.
std::int64_t end_of(const rt::Array& array, const char* name) {
  std::int64_t first = array.offset;
  std::int64_t end = array.offset + 1;
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    std::int64_t& bound = array.strides[axis] < 0 ? first : end;
    std::int64_t span = 0;
    if (__builtin_mul_overflow(array.shape[axis] - 1, array.strides[axis], &span) ||
        __builtin_add_overflow(bound, span, &bound)) {
      rt::fail(rt::Fault::too_large, "the strides of ", name, " are too large");
    }
  }
  if (first < 0) {
    rt::fail(rt::Fault::invalid_argument, "the negative strides of ", name,
             " reach before its buffer; its offset is ", array.offset);
  }
  return end;
}

tensor::Term term_of(In buffer, const NavatalaTensorLayout* given, const char* name,
                     const char* layout_name) {
  const NavatalaTensorLayout& layout = required(given, layout_name);
  const auto field = [&](const char* member) { return std::string(layout_name) + member; };
  if (layout.rank > rt::max_rank) {
    rt::fail(rt::Fault::invalid_shape, field(".rank"), " must be at most ", rt::max_rank, ", got ",
             layout.rank);
  }
  if (layout.rank > 0 && (layout.modes == nullptr || layout.extents == nullptr)) {
    rt::fail(rt::Fault::invalid_argument, field(layout.modes == nullptr ? ".modes" : ".extents"),
             " is NULL");
  }
  const rt::DType dtype = dtype_of(layout.dtype, field(".dtype").c_str());
  tensor::Term term{rt::Array::layout({layout.extents, layout.rank}, dtype), {}, name};
  rt::Array& array = term.array;
  const bool is_empty = array.size() == 0;
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    term.modes.push_back(mode_of(layout.modes[axis]));
    if (layout.strides != nullptr && array.shape[axis] > 1 && !is_empty) {
      array.strides[axis] = layout.strides[axis];
    }
  }
  if (!is_empty) array.offset = extent(layout.offset);
  const std::int64_t end = is_empty ? 0 : end_of(array, name);
  array.buffer = view(buffer, name, dtype, {static_cast<size_t>(end)}).buffer;
  return term;
}

}  // namespace

NavatalaErrorCode navatala_gpu_tensor_contract(In a, const NavatalaTensorLayout* layout_a, In b,
                                               const NavatalaTensorLayout* layout_b, In c, Out d,
                                               const NavatalaTensorLayout* layout_d, double alpha,
                                               double beta, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const tensor::Term left = term_of(a, layout_a, "a", "layout_a");
    const tensor::Term right = term_of(b, layout_b, "b", "layout_b");
    const tensor::Term result = term_of(d, layout_d, "d", "layout_d");
    const rt::Array added =
        c != nullptr ? term_of(c, layout_d, "c", "layout_d").array : rt::Array{};
    tensor::contract(queue_for(queue, left.array), left, right, c != nullptr ? &added : nullptr,
                     result, alpha, beta);
  });
}

NavatalaErrorCode navatala_gpu_tensor_permute(In a, const NavatalaTensorLayout* layout_a, Out out,
                                              const NavatalaTensorLayout* layout_out, double alpha,
                                              NavatalaGpuQueue* queue) {
  return guarded([&] {
    const tensor::Term from = term_of(a, layout_a, "a", "layout_a");
    tensor::permute(queue_for(queue, from.array), from,
                    term_of(out, layout_out, "out", "layout_out"), alpha);
  });
}

NavatalaErrorCode navatala_gpu_tensor_reduce(In a, const NavatalaTensorLayout* layout_a, Out out,
                                             const NavatalaTensorLayout* layout_out,
                                             NavatalaReduction reduction, double alpha, double beta,
                                             NavatalaGpuQueue* queue) {
  return guarded([&] {
    const tensor::Term from = term_of(a, layout_a, "a", "layout_a");
    tensor::reduce(queue_for(queue, from.array), from,
                   term_of(out, layout_out, "out", "layout_out"),
                   enumerator(reduction, tensor::Operation::product, "reduction"), alpha, beta);
  });
}
