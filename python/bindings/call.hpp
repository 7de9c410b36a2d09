// One call of an operation from Python: where it runs, and how its arrays get there and back.
#pragma once

#include <optional>
#include <vector>

#include "interpreter.hpp"

namespace navatala::python {

// An output that is only written need not be copied to the device first.
enum class Role : std::uint8_t { input, output, input_output };

struct Operand {
  const char* name;
  Role role;
  // What the caller gave, or what it gets back.
  py::object object;
  // On the call's device while the operation runs.
  rt::Array array;
  // Set for a host array that was copied to the device.
  std::unique_ptr<rt::Array> original{};
  // For an output in our own memory: the input whose library gets it.
  py::handle model{};
};

class Call {
 public:
  Call(py::handle backend, py::handle queue, py::handle sync, std::size_t max_operands = 8);

  Operand& add(const char* name, py::handle object, Role role);
  // An output for the caller, who left it out: the kind of array that `model` is, on its device.
  Operand& add_new(const char* name, const Operand& model, rt::Shape shape,
                   std::optional<rt::DType> wanted = {});
  // The caller's output, of which `beta` times is kept, or a new one for None.
  Operand& add_output(const char* name, py::handle given, const Operand& model, rt::Shape shape,
                      double beta = 0, std::optional<rt::DType> dtype = {});

  // Where it runs. Every operand must have been added.
  [[nodiscard]] rt::Device& device() const;

  // Runs `operation(queue)` without the GIL.
  template <typename Operation>
  void run(Operation operation) {
    {
      const Unlocked unlocked;
      rt::Queue& queue = place();
      operation(queue);
      bring_back(queue);
    }
    order_other_libraries();
  }

  static py::object result(const Operand& output);

 private:
  rt::Queue& place();
  void bring_back(rt::Queue& queue);
  void order_other_libraries();

  std::optional<rt::Backend> backend_;
  std::shared_ptr<rt::Queue> given_queue_;
  rt::Queue* queue_ = nullptr;
  bool sync_;
  // Operands are handed out by reference, so this never grows.
  std::vector<Operand> operands_;
};

double real_number(py::handle value, const char* name);
std::int64_t whole_number(py::handle value, const char* name);
std::string text(py::handle value, const char* name);
// True or False, so that a word or an array cannot pass for one.
bool flag(py::handle value, const char* name);
std::size_t position_among(py::handle value, const char* name, std::span<const char* const> words);

// `words` name the values of the enum, in order.
template <typename Enum>
Enum one_of(py::handle value, const char* name, std::span<const char* const> words) {
  return static_cast<Enum>(position_among(value, name, words));
}
template <typename Enum>
Enum one_of(py::handle value, const char* name, std::initializer_list<const char*> words) {
  return one_of<Enum>(value, name, std::span(words));
}

// "auto" counts as the CPU.
rt::Backend backend_named(const std::string& name);
rt::DType dtype_named(const std::string& name);

}  // namespace navatala::python
