// Prints table rows of milliseconds per float snapshot with 40% gaps. The arguments are model files.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <pyrecon/pyrecon.hpp>
#include <random>

namespace {

constexpr int kSnapshots = 8, kRepeats = 5;

struct Buffer {
    explicit Buffer(const pyrecon::Grid& grid)
        : points(grid.shape[0] * grid.shape[1] * grid.shape[2]), values(grid.components * points) {
        for (int c = 0; c < grid.components; ++c) field.add(&values[c * points]);
    }
    std::size_t points;
    std::vector<float> values;
    pyrecon::Field field;
};

double milliseconds(pyrecon::Plan plan, const pyrecon::Grid& grid, bool same_mask, bool with_std) {
    std::vector<Buffer> inputs;
    for (int n = 0; n < kSnapshots; ++n) {
        Buffer& input = inputs.emplace_back(grid);
        std::mt19937 random(same_mask ? 0 : n);
        for (std::size_t p = 0; p < input.points; ++p) {
            const bool lost = random() % 100 < 40;
            for (std::size_t at = p; at < input.values.size(); at += input.points)
                input.values[at] = lost ? NAN : std::sin(at + n);
        }
    }
    Buffer output(plan.output()), deviations(plan.output());
    pyrecon::Extras extras;
    if (with_std) extras.std = deviations.field;
    double best = HUGE_VAL;
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
        const auto start = std::chrono::steady_clock::now();
        for (const Buffer& input : inputs) plan.run(input.field, output.field, extras);
        best =
            std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    return best / kSnapshots;
}

template <class Make>
void print_row(const std::string& name, const pyrecon::Grid& grid, bool with_std, Make make) {
    std::printf("| %s | %d", name.c_str(), grid.components);
    for (int a = 0; a < grid.axes; ++a) std::printf("×%td", grid.shape[a]);
    for (const bool same_mask : {false, true})
        for (const int threads : {1, 2}) std::printf(" | %.3g", milliseconds(make(threads), grid, same_mask, with_std));
    std::printf(" |\n");
}

}  // namespace

int main(int count, char** paths) {
    for (int n = 1; n < count; ++n) {
        const pyrecon::Model model(paths[n]);
        const pyrecon::Grid& grid = model.grid();
        auto apply = [&](int threads) { return pyrecon::Plan(model, grid, threads); };
        print_row(model.kind(), grid, false, apply);
        if (model.kind() != "basis") continue;
        print_row("basis, with std", grid, true, apply);
        print_row("fill", grid, false, [&](int threads) { return pyrecon::Plan::fill(grid, threads); });
        const pyrecon::Shape fine{2 * grid.shape[0] - 1, 2 * grid.shape[1] - 1, 2 * grid.shape[2] - 1};
        print_row("cubic, factor 2", grid, false,
                  [&](int threads) { return pyrecon::Plan::cubic(grid, fine, PYRECON_NODES, threads); });
    }
}
