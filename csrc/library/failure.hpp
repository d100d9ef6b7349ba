#pragma once

#include <stdexcept>
#include <string>

#include "pyrecon/pyrecon.h"

namespace pyrecon::library {

// Becomes an error code and a message at the C API.
struct Failure : std::runtime_error {
    Failure(pyrecon_status status, const std::string& message) : std::runtime_error(message), status(status) {}
    pyrecon_status status;
};

inline void require_argument(bool holds, const char* otherwise) {
    if (!holds) throw Failure(PYRECON_BAD_ARGUMENT, otherwise);
}

}  // namespace pyrecon::library
