// What the operating system says of this computer.
#pragma once

#include <cstddef>
#include <string>

namespace navatala::rt {

std::string processor_name();
std::size_t physical_memory();
// NAVATALA_GPU_NUM_THREADS, or else the cores that this process may run on.
int host_thread_count();

}  // namespace navatala::rt
