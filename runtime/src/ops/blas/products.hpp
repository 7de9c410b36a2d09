// Our own products, for arguments that have been checked.
#pragma once

#include <cstdlib>

#include "ops/blas.hpp"

namespace navatala::rt {

// Of a matrix, or of each in a batch.
inline bool is_column_major(const Array& matrix) {
  const std::size_t down = matrix.rank - 2;
  return matrix.shape[down] > 1 && matrix.shape[down + 1] > 1 &&
         std::abs(matrix.strides[down]) < std::abs(matrix.strides[down + 1]);
}

// Whether a gemm that is asked for `impl` must take the vendor's library, by that or by the
// environment.
bool forces_vendor(GemmImpl impl);

// a is not empty.
void matrix_times_vector(Queue& queue, const Array& a, const Array& x, const Array& y, double alpha,
                         double beta);
// For batches, of rank 3 and one real type. c is not empty.
void portable_gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha,
                   double beta);

// The GEMM for matrix cores. This throws unless the device has them for the type.
void require_native_gemm(const Device& device, DType dtype);
// The rest are for batches. Whether it should be taken, unasked, in place of the portable one.
bool native_gemm_pays(const Array& a, const Array& c);
// Whether it writes each element of c just once. If not, c must not have 16 bits.
bool native_gemm_sums_once(const Array& a, const Array& c);
// Neither a nor c is empty.
void native_gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha,
                 double beta);

// What those do on Hopper.
std::int64_t hopper_part_count(const Array& a, const Array& c);
bool hopper_pays_for_doubles(const Array& a, const Array& c);
void hopper_gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha,
                 double beta);

// Neither reads what it scales by 0. The matrix may be a batch.
void scale_vector(Queue& queue, const Array& y, double beta);
void scale_matrix(Queue& queue, const Array& c, double beta);

}  // namespace navatala::rt
