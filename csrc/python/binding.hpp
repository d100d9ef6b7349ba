// Thin bindings: check shapes, release the GIL, call the kernel.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "kernels/grid.hpp"

namespace pyrecon::python {

namespace py = pybind11;
using namespace py::literals;

template <class T> using Dense = py::array_t<T, py::array::c_style>;
template <class T> using Strided = py::array_t<T, 0>;

inline void require_shape(const py::array& array, std::initializer_list<Index> shape, const char* name) {
    if (!std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim()))
        throw py::value_error(std::string(name) + " has the wrong shape");
}

void bind_repair(py::module_& module);
void bind_local_model(py::module_& module);
void bind_upscaling(py::module_& module);
void bind_models(py::module_& module);
void bind_text(py::module_& module);

}  // namespace pyrecon::python
