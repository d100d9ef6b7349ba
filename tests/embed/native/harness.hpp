// The tests run in a folder with the models that conftest.py fits.
#pragma once

#include <cmath>
#include <cstring>
#include <fstream>
#include <functional>
#include <iterator>
#include <pyrecon/pyrecon.hpp>
#include <random>

#define CHECK(condition) \
    if (!(condition)) throw std::logic_error(__FILE__ ":" + std::to_string(__LINE__) + ": " #condition)

using Index = std::ptrdiff_t;
using Values = std::vector<double>;

void test_allocations(), test_buffers(), test_errors(), test_fuzz(), test_threads();

struct Case {
    pyrecon::Grid grid;
    bool has_std;
    std::function<pyrecon::Plan(int threads)> make;
};

// A plan of every kind, in one to three dimensions.
std::vector<Case> all_cases();

inline Index points_of(const pyrecon::Grid& grid) {
    Index points = 1;
    for (int a = 0; a < grid.axes; ++a) points *= grid.shape[a];
    return points;
}

// Values that a float holds exactly.
inline Values gappy_snapshot(const pyrecon::Grid& grid, unsigned seed, unsigned gap_percent = 40) {
    std::mt19937 random(seed);
    Values values(grid.components * points_of(grid));
    for (double& value : values) value = random() % 100 < gap_percent ? NAN : random() % 1024 / 512.0 - 1;
    return values;
}

template <class T>
pyrecon::Field contiguous(std::vector<T>& values, int components) {
    pyrecon::Field field;
    for (int c = 0; c < components; ++c) field.add(values.data() + c * (values.size() / components));
    return field;
}

struct Outputs {
    Values values, std;
};

inline Outputs run(pyrecon::Plan& plan, Values input, bool with_std) {
    const int components = plan.output().components;
    Outputs outputs{Values(components * points_of(plan.output())), {}};
    pyrecon::Extras extras;
    if (with_std) extras.std = contiguous(outputs.std = outputs.values, components);
    plan.run(contiguous(input, components), contiguous(outputs.values, components), extras);
    return outputs;
}

inline bool same(const Values& left, const Values& right, double tolerance = 0) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end(), [=](double a, double b) {
        return a == b || std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
    });
}

inline std::vector<unsigned char> file_bytes(const char* path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}
