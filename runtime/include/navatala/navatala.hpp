// The whole C++ facade.
#pragma once

#include "navatala/backend.hpp"
#include "navatala/buffer.hpp"
#include "navatala/linalg.hpp"
#include "navatala/primitives.hpp"
#include "navatala/resource.hpp"
#include "navatala/solvers.hpp"
#include "navatala/sparse.hpp"
#include "navatala/tensor.hpp"
#include "navatala/types.hpp"
