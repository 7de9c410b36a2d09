// The built-in kernels' sources share most of their lines, so the build embeds each line once.
#pragma once

#include <string_view>

namespace navatala::rt {

std::string_view source_lines();
// A source is stored as the places where its lines start, in base 64 with digits that rise from
// '0'.
inline constexpr std::size_t line_digits = 4;

}  // namespace navatala::rt
