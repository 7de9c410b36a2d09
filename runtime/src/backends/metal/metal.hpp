// What the files of the Metal backend share.
#pragma once

#include <Foundation/Foundation.hpp>
#include <Metal/Metal.hpp>
#include <string>

#include "core/device.hpp"

namespace navatala::rt::metal {

// Buffer 0 of a translated kernel holds its scalars.
inline constexpr std::size_t max_bindings = 31;

// Metal returns many objects autoreleased, and our callers' threads have no pool.
inline NS::SharedPtr<NS::AutoreleasePool> autorelease_scope() {
  return NS::TransferPtr(NS::AutoreleasePool::alloc()->init());
}

inline std::string describe(const NS::Error* error) {
  return error != nullptr ? error->localizedDescription()->utf8String() : "no reason was given";
}

// macOS keeps its own cache of compiled shaders, so these do not go through ours.
struct Pipeline final : Program {
  Pipeline(Device& owner, const Source& source, MTL::Device& device);

  NS::SharedPtr<MTL::ComputePipelineState> state;
};

}  // namespace navatala::rt::metal
