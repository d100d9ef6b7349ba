// series fill|cubic|MODEL IN OUT float32|float64 THREADS FACTOR COMPONENTS NX [NY [NZ]] SNAPSHOTS
// Runs a plan twice over a raw file of snapshots. Prints the output's shape, and then the seconds in the library
// for each pass; the first includes making the plan.
#include <chrono>
#include <fstream>
#include <iostream>
#include <pyrecon/pyrecon.hpp>

namespace {

using Clock = std::chrono::steady_clock;

template <class Real>
struct Snapshot {
    explicit Snapshot(const pyrecon::Grid& grid) {
        std::size_t points = 1;
        for (int axis = 0; axis < grid.axes; ++axis) points *= grid.shape[axis];
        values.resize(grid.components * points);
        for (int component = 0; component < grid.components; ++component) field.add(&values[component * points]);
    }
    char* bytes() { return reinterpret_cast<char*>(values.data()); }
    std::streamsize size() const { return values.size() * sizeof(Real); }

    std::vector<Real> values;
    pyrecon::Field field;
};

pyrecon::Plan make_plan(const std::string& name, const pyrecon::Grid& grid, int threads, int factor) {
    if (name == "fill") return pyrecon::Plan::fill(grid, threads);
    if (name != "cubic") return pyrecon::Plan(pyrecon::Model(name), grid, threads);
    pyrecon::Shape fine{};
    for (int axis = 0; axis < grid.axes; ++axis) fine[axis] = (grid.shape[axis] - 1) * factor + 1;
    return pyrecon::Plan::cubic(grid, fine, PYRECON_NODES, threads);
}

template <class Real>
Clock::duration run_pass(pyrecon::Plan& plan, const pyrecon::Grid& grid, const char* source, const char* target) {
    Snapshot<Real> input(grid), output(plan.output());
    std::ifstream in(source, std::ios::binary);
    std::ofstream out(target, std::ios::binary);
    Clock::duration taken{};
    while (in.read(input.bytes(), input.size())) {
        const auto start = Clock::now();
        plan.run(input.field, output.field);
        taken += Clock::now() - start;
        out.write(output.bytes(), output.size());
    }
    return taken;
}

}  // namespace

int main(int count, char** arguments) try {
    pyrecon::Grid grid{std::stoi(arguments[7]), count - 9, {}, {}};
    for (int axis = 0; axis < grid.axes; ++axis) grid.shape[axis] = std::stol(arguments[8 + axis]);
    const auto pass = std::string(arguments[4]) == "float32" ? run_pass<float> : run_pass<double>;

    const auto start = Clock::now();
    pyrecon::Plan plan = make_plan(arguments[1], grid, std::stoi(arguments[5]), std::stoi(arguments[6]));
    std::chrono::duration<double> cold = Clock::now() - start;
    cold += pass(plan, grid, arguments[2], arguments[3]);
    const std::chrono::duration<double> warm = pass(plan, grid, arguments[2], arguments[3]);

    std::cout << grid.components;
    for (int axis = 0; axis < grid.axes; ++axis) std::cout << ' ' << plan.output().shape[axis];
    std::cout << '\n' << cold.count() << ' ' << warm.count() << '\n';
} catch (const pyrecon::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
