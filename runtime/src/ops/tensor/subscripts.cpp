// NumPy's notation for einsum.
#include <algorithm>

#include "ops/tensor/modes.hpp"

namespace navatala::rt::tensor {
namespace {

// The letters of one array, and how many of them come before its ellipsis.
struct Spelling {
  Modes letters;
  std::optional<std::size_t> ellipsis;

  [[nodiscard]] Modes with_broadcast(std::size_t axes) const {
    Modes modes = letters;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      modes.insert(modes.begin() + static_cast<std::ptrdiff_t>(ellipsis.value_or(0)),
                   broadcast_mode(axis));
    }
    return modes;
  }
};

Spelling spelling_of(std::string_view text, const char* name) {
  Spelling spelling;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char symbol = text[at];
    if (is_letter(symbol)) {
      spelling.letters.push_back(letter_mode(symbol));
    } else if (text.substr(at).starts_with("...") && !spelling.ellipsis) {
      spelling.ellipsis = spelling.letters.size();
      at += 2;
    } else if (symbol != ' ') {
      fail(Fault::invalid_argument, "the subscripts '", text, "' of ", name,
           " must be letters, with at most one '...'");
    }
  }
  return spelling;
}

// The letters that appear once, in alphabetical order.
Spelling implicit_output(Terms inputs) {
  Modes letters;
  for (const Term& term : inputs) {
    std::ranges::copy_if(term.modes, std::back_inserter(letters),
                         [](Mode mode) { return mode < broadcast_mode(0); });
  }
  std::ranges::sort(letters);
  Spelling output{{}, 0};
  std::ranges::copy_if(letters, std::back_inserter(output.letters),
                       [&](Mode mode) { return std::ranges::count(letters, mode) == 1; });
  return output;
}

}  // namespace

Modes parse_subscripts(std::string_view subscripts, std::span<Term> inputs) {
  const std::size_t arrow = subscripts.find("->");
  std::string_view rest = subscripts.substr(0, arrow);
  const auto named = static_cast<std::size_t>(std::ranges::count(rest, ',')) + 1;
  if (named != inputs.size()) {
    fail(Fault::invalid_argument, "the subscripts '", subscripts, "' are for ", named,
         named == 1 ? " operand" : " operands", ", got ", inputs.size());
  }
  std::size_t broadcast = 0;
  for (Term& term : inputs) {
    const std::string_view text = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
    const Spelling spelling = spelling_of(text, term.name);
    const std::size_t letters = spelling.letters.size();
    if (letters > term.array.rank || (letters < term.array.rank && !spelling.ellipsis)) {
      fail(Fault::invalid_shape, term.name, " has shape ", term.array.shape_text(),
           ", but its subscripts '", text, "' have ", letters, letters == 1 ? " mode" : " modes");
    }
    term.modes = spelling.with_broadcast(term.array.rank - letters);
    broadcast = std::max(broadcast, term.array.rank - letters);
  }
  const Spelling output = arrow == std::string_view::npos
                              ? implicit_output(inputs)
                              : spelling_of(subscripts.substr(arrow + 2), "the output");
  if (broadcast > 0 && !output.ellipsis) {
    fail(Fault::invalid_argument, "the output of '", subscripts, "' needs a '...' for ",
         describe(broadcast_mode(0)));
  }
  return output.with_broadcast(broadcast);
}

}  // namespace navatala::rt::tensor
