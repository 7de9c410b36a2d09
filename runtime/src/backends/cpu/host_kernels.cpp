// The corpus, compiled once for each instruction set under the name NAVATALA_HOST_TABLE.
#include "host_kernels.inc"
