#include <iostream>
#include <map>

#include "harness.hpp"

std::vector<Case> all_cases() {
    static const double stretched[] = {9, 7, 6, 5.5, 5.25, 5, 3};
    std::vector<Case> cases;
    for (const pyrecon::Grid grid : {pyrecon::Grid{1, 1, {50}, {}}, pyrecon::Grid{2, 2, {190, 181}, {}},
                                     pyrecon::Grid{3, 3, {18, 7, 5}, {nullptr, stretched}}}) {
        cases.push_back({grid, false, [=](int threads) { return pyrecon::Plan::fill(grid, threads); }});
        const pyrecon::Shape fine{grid.shape[0] * 2, grid.shape[1], grid.shape[2] * 3};
        const int centering = grid.axes == 3 ? PYRECON_CELLS : PYRECON_NODES;
        cases.push_back(
            {grid, false, [=](int threads) { return pyrecon::Plan::cubic(grid, fine, centering, threads); }});
    }
    for (const char* path : {"plane.basis", "volume.basis", "tiny.basis", "linear.model"}) {
        const pyrecon::Model model(path);
        cases.push_back({model.grid(), true, [=](int threads) { return pyrecon::Plan(model, model.grid(), threads); }});
    }
    return cases;
}

int main(int, char** arguments) try {
    const std::map<std::string, void (*)()> tests{{"allocations", test_allocations},
                                                  {"buffers", test_buffers},
                                                  {"errors", test_errors},
                                                  {"fuzz", test_fuzz},
                                                  {"threads", test_threads}};
    tests.at(arguments[1])();
    std::cout << "passed\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
