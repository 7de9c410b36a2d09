// The corpus, compiled once for each instruction set under the name NAVATALA_HOST_TABLE.
#include "core/manifest.hpp"
#include "host_kernels.inc"
