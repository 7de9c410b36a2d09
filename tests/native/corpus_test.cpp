// Compiles every kernel of the manifest for a target that needs no GPU: sm_90, or one of AMD's.
#include <set>

#include "backends/cuda_hip/cuda.hpp"
#include "backends/cuda_hip/elf.hpp"
#include "backends/cuda_hip/hip.hpp"
#include "check.h"

using namespace navatala::rt;

int main(int count, char** arguments) try {
  const std::string architecture = count == 2 ? arguments[1] : "sm_90";
  const Backend backend = architecture == "sm_90" ? Backend::cuda : Backend::hip;
  const cuda_hip::Rtc compiler = backend == Backend::cuda ? cuda::any_compiler() : hip::compiler();
  if (backend == Backend::cuda) {
    CHECK(compiler.target_option(30).empty());
    CHECK(compiler.target_option(999).starts_with("-arch=compute_"));
  }
  // One program holds them all, since hipRTC takes half a second to start each.
  Source corpus{translated_kind(backend), "", "the corpus", manifest_kernels().data()};
  std::vector<std::string> entries;
  const bool has_matrix_cores =
      std::set<std::string>{"sm_90", "gfx90a", "gfx942"}.contains(architecture);
  for (const KernelInfo& kernel : manifest_kernels()) {
    if (!has_matrix_cores && std::string_view(kernel.name).starts_with("native.")) continue;
    for (const Stage& stage : kernel.stages) {
      const auto code = source_of(kernel, stage, backend);
      if (code && kind_of_kernel(backend, *code) == corpus.kind) {
        corpus.code += *code;
        entries.emplace_back(stage.entry);
      }
    }
  }
  const std::string binary =
      compiler.compile(corpus, backend == Backend::cuda ? compiler.target_option(90)
                                                        : hip::target_option(architecture));
  CHECK(!entries.empty() && !cuda_hip::elf_code(binary).empty());
  CHECK(binary.find(architecture) != std::string::npos);
  for (const std::string& entry : entries) CHECK(binary.find(entry + '\0') != std::string::npos);
  return failed_checks != 0 ? 1 : 0;
} catch (const std::exception& error) {
  printf("%s\n", error.what());
  return 1;
}
