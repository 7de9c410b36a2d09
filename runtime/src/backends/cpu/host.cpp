#include "backends/cpu/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "core/error.hpp"
#include "core/process.hpp"

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

namespace navatala::rt {
namespace {

// As the launchers of MPICH and of Open MPI tell it.
std::int64_t ranks_on_host() {
  for (const char* variable : {"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}) {
    if (const auto count = environment_count(variable)) return std::max<std::int64_t>(*count, 1);
  }
  return 1;
}

}  // namespace

std::string processor_name() {
#ifdef __APPLE__
  std::array<char, 256> brand{};
  std::size_t size = brand.size() - 1;
  if (sysctlbyname("machdep.cpu.brand_string", brand.data(), &size, nullptr, 0) == 0) {
    return brand.data();
  }
#else
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const auto separator = line.find(": ");
    if (line.starts_with("model name") && separator != std::string::npos) {
      return line.substr(separator + 2);
    }
  }
#endif
  return "CPU";
}

std::size_t physical_memory() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::size_t>(sysconf(_SC_PAGE_SIZE));
}

int host_thread_count() {
  constexpr int most = 1024;
  const char* variable = "NAVATALA_GPU_NUM_THREADS";
  if (const auto chosen = environment_count(variable)) {
    if (*chosen < 1 || *chosen > most) {
      fail(Fault::invalid_argument, variable, " must be from 1 to ", most, ", got ", *chosen);
    }
    return static_cast<int>(*chosen);
  }
  const auto share =
      static_cast<int>(std::max<std::int64_t>(sysconf(_SC_NPROCESSORS_ONLN) / ranks_on_host(), 1));
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return std::min(CPU_COUNT(&allowed), share);
#endif
  return share;
}

}  // namespace navatala::rt
