/* Work that is shared among MPI ranks. Valid C99.
 *
 * The library is built with no MPI. NAVATALA_MPI_INIT, which needs <mpi.h>, lends it yours.
 *
 * Every rank makes each call on a communicator, or on what was made with one, in the same order
 * and from one thread at a time. They wait, so a graph cannot hold them. A call that fails on one
 * rank fails on all, with a message that names that rank, and all can go on afterwards. Only a NULL
 * communicator, matrix or hierarchy, or a bad NavatalaMpi, cannot be told to the others.
 */
#ifndef NAVATALA_DISTRIBUTED_H
#define NAVATALA_DISTRIBUTED_H

#include "navatala/navatala_ffi.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct NavatalaGpuCommunicator NavatalaGpuCommunicator;
typedef void (*NavatalaMpiCall)(void);

/* An intracommunicator, and the MPI library behind it. Fill it only with the macro. */
typedef struct NavatalaMpi {
  uint64_t struct_size;
  uint64_t handle_size;
  intptr_t comm;
  intptr_t constants[6];
  NavatalaMpiCall calls[11];
} NavatalaMpi;

/* clang-format off */
#define NAVATALA_MPI_INIT(comm) {                                                                \
    sizeof(NavatalaMpi), sizeof(MPI_Comm), (intptr_t)(comm),                                     \
    {(intptr_t)MPI_BYTE, (intptr_t)MPI_DOUBLE, (intptr_t)MPI_SUM, (intptr_t)MPI_MIN,             \
     (intptr_t)MPI_MAX, MPI_ANY_SOURCE},                                                         \
    {(NavatalaMpiCall)MPI_Comm_dup, (NavatalaMpiCall)MPI_Comm_free,                              \
     (NavatalaMpiCall)MPI_Comm_rank, (NavatalaMpiCall)MPI_Comm_size,                             \
     (NavatalaMpiCall)MPI_Finalized, (NavatalaMpiCall)MPI_Iallreduce,                            \
     (NavatalaMpiCall)MPI_Ialltoall, (NavatalaMpiCall)MPI_Iprobe, (NavatalaMpiCall)MPI_Irecv,    \
     (NavatalaMpiCall)MPI_Isend, (NavatalaMpiCall)MPI_Test}}
/* clang-format on */

/* After MPI_Init. It works on duplicates, so its messages match none of yours. */
NAVATALA_API NavatalaErrorCode
navatala_gpu_create_communicator(const NavatalaMpi* mpi, NavatalaGpuCommunicator** communicator);
/* Before MPI_Finalize or after. Matrices and hierarchies keep what they need. */
NAVATALA_API void navatala_gpu_destroy_communicator(NavatalaGpuCommunicator* communicator);

/* The ranks of a machine take its GPUs of that backend in turn. */
NAVATALA_API NavatalaErrorCode navatala_gpu_create_rank_context(
    NavatalaGpuCommunicator* communicator, NavatalaBackend backend, NavatalaGpuContext** context);

/* The sum, the least or the greatest over the ranks, in place, for `count` float32 or float64. */
NAVATALA_API NavatalaErrorCode navatala_gpu_all_reduce(NavatalaGpuCommunicator* communicator,
                                                       NavatalaGpuBuffer* values, size_t count,
                                                       NavatalaDataType dtype,
                                                       NavatalaReduction reduction,
                                                       NavatalaGpuQueue* queue);

/* Sends send_counts[i] elements of 4 or 8 bytes to ranks[i], and receives receive_counts[i] from
 * it. The `neighbours` ranks rise, and the buffers hold their elements in that order. Counts that
 * two ranks disagree on are refused. */
NAVATALA_API NavatalaErrorCode navatala_gpu_neighbour_exchange(
    NavatalaGpuCommunicator* communicator, const NavatalaGpuBuffer* sent,
    NavatalaGpuBuffer* received, NavatalaDataType dtype, size_t neighbours, const int* ranks,
    const size_t* send_counts, const size_t* receive_counts, NavatalaGpuQueue* queue);

/* A square matrix, from a copy of this rank's consecutive `rows`, of which there may be none. The
 * columns are global, and need int64 from 2^31 on.
 *
 * navatala_gpu_csr_multiply, _csr_solve, _create_amg and _amg_update take it, with this rank's rows
 * of each dense operand. _csr_get_info gives this rank's rows and entries, and the global columns.
 * The other calls on matrices refuse it. */
NAVATALA_API NavatalaErrorCode navatala_gpu_create_distributed_csr(
    NavatalaGpuCommunicator* communicator, const NavatalaGpuBuffer* row_offsets,
    const NavatalaGpuBuffer* col_indices, const NavatalaGpuBuffer* values, size_t rows, size_t nnz,
    NavatalaDataType dtype, NavatalaDataType index_dtype, NavatalaGpuQueue* queue,
    NavatalaGpuCsr** matrix);

#ifdef __cplusplus
}
#endif

#endif /* NAVATALA_DISTRIBUTED_H */
