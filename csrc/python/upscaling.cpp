#include "python/binding.hpp"

namespace pyrecon::python {

void bind_upscaling(py::module_&) {}

}  // namespace pyrecon::python
