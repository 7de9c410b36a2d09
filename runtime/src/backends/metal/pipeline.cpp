#include "backends/metal/metal.hpp"

namespace navatala::rt::metal {
namespace {

NS::String* native_string(const std::string& text, const char* role) {
  NS::String* string = NS::String::string(text.c_str(), NS::UTF8StringEncoding);
  if (string == nullptr) fail(Fault::invalid_argument, role, " is not UTF-8 text");
  return string;
}

NS::SharedPtr<MTL::Library> load_library(const Source& source, MTL::Device& device) {
  NS::Error* error = nullptr;
  MTL::Library* library = nullptr;
  if (source.kind == SourceKind::metallib) {
    dispatch_data_t bytes = dispatch_data_create(source.code.data(), source.code.size(), nullptr,
                                                 DISPATCH_DATA_DESTRUCTOR_DEFAULT);
    library = device.newLibrary(bytes, &error);
    dispatch_release(bytes);
  } else {
    const auto options = NS::TransferPtr(MTL::CompileOptions::alloc()->init());
    // On by default. Its successor, the math mode, needs macOS 15.
    options->setFastMathEnabled(false);
    library = device.newLibrary(native_string(source.code, "the source"), options.get(), &error);
  }
  if (library == nullptr) {
    fail(Fault::gpu, "Metal cannot compile ", source.entry, ":\n", describe(error));
  }
  return NS::TransferPtr(library);
}

}  // namespace

Pipeline::Pipeline(Device& owner, const Source& source, MTL::Device& device)
    : Program(owner, source) {
  const auto scope = autorelease_scope();
  const auto library = load_library(source, device);
  const auto function =
      NS::TransferPtr(library->newFunction(native_string(source.entry, "the entry point")));
  if (!function) fail(Fault::invalid_argument, "the source has no kernel '", source.entry, "'");
  NS::Error* error = nullptr;
  state = NS::TransferPtr(device.newComputePipelineState(function.get(), &error));
  if (!state) fail(Fault::gpu, "Metal cannot build a pipeline for ", name, ": ", describe(error));
}

}  // namespace navatala::rt::metal
