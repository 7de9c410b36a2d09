#include "backends/vulkan/spirv.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <spirv-tools/libspirv.hpp>

namespace navatala::rt::vulkan {
namespace {

using Words = std::vector<std::uint32_t>;
using Operands = std::span<const std::uint32_t>;

// SPIR-V's numbers. glslang's header of them has changed its name and its style between releases.
constexpr std::size_t header_words = 5;
constexpr std::uint32_t op_ext_inst = 12, op_entry_point = 15, op_execution_mode = 16;
constexpr std::uint32_t op_capability = 17, op_type_image = 25, op_type_sampler = 26;
constexpr std::uint32_t op_type_int = 21, op_type_float = 22, op_type_vector = 23,
                        op_type_matrix = 24;
constexpr std::uint32_t op_type_array = 28, op_type_struct = 30, op_type_pointer = 32,
                        op_constant = 43, op_spec_constant = 50;
constexpr std::uint32_t op_variable = 59, op_decorate = 71, op_member_decorate = 72;
constexpr std::array<std::uint32_t, 4> float_arithmetic{129, 131, 133, 136};
constexpr std::uint32_t fma_instruction = 50, compute_model = 5, local_size_mode = 17;
constexpr std::uint32_t uniform_class = 2, shared_class = 4, push_constant_class = 9,
                        buffer_class = 12;
constexpr std::uint32_t buffer_block = 3, binding = 33, descriptor_set = 34, no_contraction = 42;
constexpr std::uint32_t denorm_preserve_mode = 4459, denorm_preserve_capability = 4464;
constexpr std::uint32_t inf_nan_preserve_mode = 4461, inf_nan_preserve_capability = 4466;

// The module must be well formed.
template <typename Visit>
void for_each_instruction(const Words& module, Visit visit) {
  for (std::size_t at = header_words; at < module.size(); at += module[at] >> 16U) {
    visit(module[at] & 0xFFFFU, Operands(module).subspan(at + 1, (module[at] >> 16U) - 1));
  }
}

void append(Words& module, std::uint32_t opcode, Operands operands) {
  module.push_back(static_cast<std::uint32_t>((operands.size() + 1) << 16U) | opcode);
  module.insert(module.end(), operands.begin(), operands.end());
}

// Left alone, a Vulkan driver may reorder float arithmetic and assume that all of it is finite.
// GLSL's `precise` reaches only what is assigned to a variable, and it has no word for the rest.
Words made_strict(const Words& module, FloatControls controls) {
  Words decorations;
  for_each_instruction(module, [&](std::uint32_t opcode, Operands operands) {
    if (std::ranges::count(float_arithmetic, opcode) != 0 ||
        (opcode == op_ext_inst && operands[3] == fma_instruction)) {
      append(decorations, op_decorate, {{operands[1], no_contraction}});
    }
  });
  Words strict(module.begin(), module.begin() + header_words);
  if (controls.keeps_infinities != 0)
    append(strict, op_capability, {{inf_nan_preserve_capability}});
  if (controls.keeps_subnormals != 0) append(strict, op_capability, {{denorm_preserve_capability}});
  for_each_instruction(module, [&](std::uint32_t opcode, Operands operands) {
    if (opcode == op_decorate || opcode == op_member_decorate) {
      strict.insert(strict.end(), decorations.begin(), decorations.end());
      decorations.clear();
    }
    append(strict, opcode, operands);
    if (opcode != op_entry_point) return;
    for (const std::uint32_t width : {16U, 32U, 64U}) {
      if ((controls.keeps_infinities & width) != 0) {
        append(strict, op_execution_mode, {{operands[1], inf_nan_preserve_mode, width}});
      }
      if ((controls.keeps_subnormals & width) != 0) {
        append(strict, op_execution_mode, {{operands[1], denorm_preserve_mode, width}});
      }
    }
  });
  return strict;
}

Words run_glslang(const Source& source, const char* preamble) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  [[maybe_unused]] static const bool started = glslang::InitializeProcess();
  glslang::TShader shader(EShLangCompute);
  const char* text = source.code.c_str();
  shader.setStrings(&text, 1);
  shader.setPreamble(preamble);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);  // NOLINT
  glslang::TProgram program;
  program.addShader(&shader);
  if (!shader.parse(GetDefaultResources(), 460, false, rules) || !program.link(rules)) {
    fail(Fault::gpu, "glslang cannot compile ", source.entry, ":\n", shader.getInfoLog(),
         program.getInfoLog());
  }
  Words module;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), module);
  return module;
}

void validate(const Words& module) {
  std::string problem;
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
  tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                               const char* message) { problem = message; });
  constexpr std::uint32_t magic = 0x07230203;
  if (module.size() < header_words || module[0] != magic) {
    fail(Fault::invalid_argument, "the source is not SPIR-V");
  }
  if (!tools.Validate(module)) {
    fail(Fault::invalid_argument, "the source is not valid SPIR-V for Vulkan 1.2: ", problem);
  }
}

// What the instructions so far say of types. Sizes are doubles, so that no product overflows.
struct Types {
  void note(std::uint32_t opcode, Operands operands) {
    if (opcode == op_type_int || opcode == op_type_float) {
      bytes[operands[0]] = operands[1] / 8.0;
    } else if (opcode == op_type_vector || opcode == op_type_matrix) {
      bytes[operands[0]] = bytes[operands[1]] * operands[2];
    } else if (opcode == op_type_array) {
      bytes[operands[0]] = bytes[operands[1]] * constants[operands[2]];
    } else if (opcode == op_type_struct) {
      structs.insert(operands[0]);
      for (const std::uint32_t member : operands.subspan(1)) bytes[operands[0]] += bytes[member];
    } else if (opcode == op_type_pointer) {
      targets[operands[0]] = operands[2];
    } else if (opcode == op_constant || opcode == op_spec_constant) {
      constants[operands[1]] = operands[2];
    }
  }

  std::map<std::uint32_t, double> bytes;
  std::map<std::uint32_t, std::uint32_t> constants;
  std::map<std::uint32_t, std::uint32_t> targets;
  std::set<std::uint32_t> structs;
};

// What they say of the module's buffers and shared memory.
struct Resources {
  void note(std::uint32_t opcode, Operands operands, Interface& interface) {
    types.note(opcode, operands);
    has_others |= opcode == op_type_image || opcode == op_type_sampler;
    if (opcode == op_decorate) {
      if (operands[1] == binding) {
        interface.buffers = std::max(interface.buffers, std::size_t{operands[2]} + 1);
      }
      if (operands[1] == buffer_block) --uniforms;
      has_others |= operands[1] == descriptor_set && operands[2] != 0;
    } else if (opcode == op_variable) {
      const std::uint32_t type = types.targets[operands[0]];
      const std::uint32_t space = operands[2];
      if (space == uniform_class) ++uniforms;
      if (space == shared_class) interface.shared_bytes += types.bytes[type];
      const bool is_bound = space == uniform_class || space == buffer_class;
      has_others |= space == push_constant_class || (is_bound && !types.structs.contains(type));
    }
  }

  Types types;
  // Before SPIR-V 1.3 a storage buffer was a uniform whose type is marked as a buffer block.
  int uniforms = 0;
  bool has_others = false;
};

}  // namespace

Words words_of(const std::string& spirv) {
  Words words(spirv.size() / sizeof(std::uint32_t));
  spirv.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(std::uint32_t));
  return words;
}

std::string compiler_name() {
  const glslang::Version version = glslang::GetVersion();
  return concat("glslang ", version.major, '.', version.minor, '.', version.patch);
}

bool compiles_khr_matrices() { return glslang::GetVersion().major >= 13; }

std::string compiler_key(FloatControls controls) {
  return concat(compiler_name(), " for ", NAVATALA_GPU_VERSION, ' ', controls.keeps_infinities, ' ',
                controls.keeps_subnormals);
}

std::string compile_glsl(const Source& source, FloatControls controls, const char* preamble) {
  Words module = run_glslang(source, preamble);
  if (source.kernel != nullptr) module = made_strict(module, controls);
  return {reinterpret_cast<const char*>(module.data()), module.size() * sizeof(std::uint32_t)};
}

std::string disassemble(const std::string& spirv) {
  const Words module = words_of(spirv);
  validate(module);
  std::string text;
  spvtools::SpirvTools(SPV_ENV_VULKAN_1_2)
      .Disassemble(module, &text,
                   SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT);
  return text;
}

Words capabilities_of(const std::string& spirv) {
  Words capabilities;
  for_each_instruction(words_of(spirv), [&](std::uint32_t opcode, Operands operands) {
    if (opcode == op_capability) capabilities.push_back(operands[0]);
  });
  return capabilities;
}

Interface inspect(const std::string& spirv, const std::string& entry) {
  const Words module = words_of(spirv);
  validate(module);
  Interface interface;
  Resources resources;
  std::optional<std::uint32_t> function;
  for_each_instruction(module, [&](std::uint32_t opcode, Operands operands) {
    resources.note(opcode, operands, interface);
    if (opcode == op_entry_point && operands[0] == compute_model &&
        entry == reinterpret_cast<const char*>(&operands[2])) {
      function = operands[1];
    } else if (opcode == op_execution_mode && operands[0] == function &&
               operands[1] == local_size_mode) {
      interface.group_size = {operands[2], operands[3], operands[4]};
    }
  });
  if (!function) fail(Fault::invalid_argument, "the source has no kernel '", entry, "'");
  if (resources.has_others || resources.uniforms > 0) {
    fail(Fault::invalid_argument, "raw Vulkan source may take only storage buffers of set 0: no ",
         "arrays of them, uniforms, push constants or images");
  }
  return interface;
}

}  // namespace navatala::rt::vulkan
