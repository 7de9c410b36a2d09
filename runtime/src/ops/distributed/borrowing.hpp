// The parts of a matrix that one rank needs from the others. The host only lists them.
#pragma once

#include "ops/distributed/matrix.hpp"

namespace navatala::rt {

// Other ranks' rows of one pattern. Each method fetches their values from a matrix that has it.
struct Borrowing {
  [[nodiscard]] Csr alone(Queue& queue, const Csr& matrix) const;
  // A copy of the rank's own rows, and then those. Later calls share its pattern.
  Csr after_copy(Queue& queue, const Csr& matrix);
  // The same for the length of a call, in the matrix's own buffers if they have the room.
  void use_after(Queue& queue, const Csr& matrix, const std::function<void(const Csr&)>& use);

  Halo entries;
  Numbering columns;
  Csr rows;
  Csr stack{};
};

// The rows that `halo` has ghosts for. A column that a `wanted` numbering lacks stands as one past
// its last. With none, a numbering is made that lacks none.
Borrowing borrow_rows(Queue& queue, const Halo& halo, const Csr& matrix, const Numbering* wanted);
// What other ranks' rows have in this rank's columns. `rows` gains those as its ghosts.
Borrowing borrow_columns(Queue& queue, const Csr& matrix, Numbering& rows);

}  // namespace navatala::rt
