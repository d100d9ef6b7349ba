#include "python/binding.hpp"

namespace pyrecon::python {

void bind_models(py::module_&) {}

}  // namespace pyrecon::python
