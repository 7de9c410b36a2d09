// Raw programs, and graphs.
#include "capi/handles.hpp"
#include "core/launch.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;

NavatalaErrorCode navatala_gpu_create_program(NavatalaGpuContext* context,
                                              NavatalaProgramSourceKind kind, const void* source,
                                              size_t size, const char* entry_point,
                                              NavatalaGpuProgram** program) {
  return create(program, [&] {
    const int number = kind;
    if (number < 0 || number > NAVATALA_PROGRAM_SOURCE_METALLIB) {
      rt::fail(rt::Fault::invalid_argument, "there is no source kind ", number);
    }
    const std::string code(&required(static_cast<const char*>(source), "source"), size);
    return new NavatalaGpuProgram{required(context, "context")
                                      .device.program({static_cast<rt::SourceKind>(number), code,
                                                       &required(entry_point, "entry_point")})};
  });
}

void navatala_gpu_destroy_program(NavatalaGpuProgram* program) { delete program; }

NavatalaErrorCode navatala_gpu_launch_program(NavatalaGpuQueue* queue, NavatalaGpuProgram* program,
                                              NavatalaGpuBuffer* const* buffers,
                                              size_t buffer_count, uint32_t grid_x, uint32_t grid_y,
                                              uint32_t grid_z, uint32_t block_x, uint32_t block_y,
                                              uint32_t block_z) {
  return guarded([&] {
    rt::Program& code = required(program, "program").program;
    std::vector<rt::Argument> arguments;
    for (size_t i = 0; i < buffer_count; ++i) {
      NavatalaGpuBuffer* buffer = (&required(buffers, "buffers"))[i];
      arguments.push_back({required(buffer, "a buffer").buffer.get(), 0, 1, rt::Access::write});
    }
    rt::launch_raw(queue_for(queue, code.device),
                   {&code, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, arguments});
  });
}

NavatalaErrorCode navatala_gpu_queue_begin_capture(NavatalaGpuQueue* queue) {
  return guarded([&] { rt::Graph::begin_capture(*required(queue, "queue").queue); });
}

NavatalaErrorCode navatala_gpu_queue_end_capture(NavatalaGpuQueue* queue,
                                                 NavatalaGpuGraph** graph) {
  if (graph == nullptr) {
    return guarded([&] { rt::Graph::abandon_capture(*required(queue, "queue").queue); });
  }
  return create(graph, [&] {
    return new NavatalaGpuGraph{rt::Graph::end_capture(*required(queue, "queue").queue)};
  });
}

NavatalaErrorCode navatala_gpu_launch_graph(NavatalaGpuQueue* queue, NavatalaGpuGraph* graph) {
  return guarded([&] {
    rt::Graph& recorded = *required(graph, "graph").graph;
    recorded.launch(queue_for(queue, recorded.device()));
  });
}

void navatala_gpu_destroy_graph(NavatalaGpuGraph* graph) { delete graph; }
