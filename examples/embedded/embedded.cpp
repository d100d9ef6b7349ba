// Calls the whole of pyrecon.repair from C++. Python reads the field where it lies, and C++ the result.
#include <pybind11/embed.h>
#include <pybind11/numpy.h>

#include <cmath>
#include <iostream>
#include <random>
#include <vector>

namespace py = pybind11;
using namespace py::literals;

constexpr int kTimes = 40, kNy = 20, kNx = 24;

float wave(int t, int j, int i) { return std::sin(0.3f * i - 0.2f * t) * std::cos(0.25f * j); }

int main() {
    std::vector<float> field;
    std::mt19937 random(1);
    for (int t = 0; t < kTimes; ++t)
        for (int j = 0; j < kNy; ++j)
            for (int i = 0; i < kNx; ++i) field.push_back(random() % 100 < 30 ? NAN : wave(t, j, i));

    // Under this name the interpreter finds the packages of its virtual environment.
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesString(&config, &config.program_name, PYTHON_EXECUTABLE);
    const py::scoped_interpreter interpreter(&config);
    try {
        // An array that is given an owner is a view; without one, pybind11 would copy.
        const py::array_t<float> view({kTimes, kNy, kNx}, field.data(), py::none());
        const py::object result = py::module_::import("pyrecon").attr("repair")(view, "axes"_a = "tyx");
        const auto data = result.attr("data").cast<py::array_t<float>>();
        const auto repaired = data.unchecked<3>();

        double squares = 0;
        for (int t = 0; t < kTimes; ++t)
            for (int j = 0; j < kNy; ++j)
                for (int i = 0; i < kNx; ++i) squares += std::pow(repaired(t, j, i) - wave(t, j, i), 2);
        std::cout << std::string(py::str(result))
                  << "\nshared with Python: " << (view.data() == field.data() ? "yes" : "no")
                  << "\nRMS error: " << std::sqrt(squares / field.size()) << '\n';
    } catch (const py::error_already_set& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
