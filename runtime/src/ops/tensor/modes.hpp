// From arrays with named modes to loops, with errors that name the mode.
#pragma once

#include "ops/tensor/loops.hpp"

namespace navatala::rt::tensor {

// As in "mode 'i'".
std::string describe(Mode mode);

// The modes that an array moves on: those of extent 1 are left out, and repeated ones are merged.
struct View {
  struct Entry {
    Mode mode;
    std::int64_t extent;
    std::int64_t step;
  };

  Origin origin;
  std::vector<Entry> entries;

  [[nodiscard]] const Entry* find(Mode mode) const;
};

View view_of(const Term& term);
// The output's modes are kept, and the inputs' others are summed.
Loops loops_of(const View& out, std::initializer_list<const View*> inputs);

// Is of a float type that its device has.
void check_float(const Array& array, const char* name);
// Is on the queue's device, and has no more elements than a kernel can count.
void check_input(const Queue& queue, const Array& array, const char* name);
// The same for each input. They have one float type, as has the output, and their extents agree
// with each other and with it. The output is apart from them.
void check_terms(const Queue& queue, Terms inputs, const Term& out, Extents rule);

}  // namespace navatala::rt::tensor
