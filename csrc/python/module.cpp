#include "python/binding.hpp"

PYBIND11_MODULE(_pyrecon, module) {
    pyrecon::python::bind_repair(module);
    pyrecon::python::bind_local_model(module);
    pyrecon::python::bind_upscaling(module);
    pyrecon::python::bind_models(module);
    pyrecon::python::bind_text(module);
}
