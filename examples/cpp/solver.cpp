// A time-stepping loop whose measurements are repaired at every step, in place, between their ghost cells.
//   ./solver record     writes training.bin
//   python fit.py       writes flow.basis
//   ./solver repair     writes measured.bin and repaired.bin
//   python compare.py   repairs measured.bin in Python, and compares
#include <cmath>
#include <fstream>
#include <iostream>
#include <pyrecon/pyrecon.hpp>
#include <random>

constexpr int kNx = 48, kNy = 32, kRow = kNy + 2, kFirst = kRow + 1;  // one ghost cell on each side
constexpr int kSpinUp = 200, kTraining = 200, kRepairs = 50;
using Component = std::array<double, (kNx + 2) * kRow>;

// Upwind advection and diffusion of an oscillating inflow.
void advance(Component& field, int step, double phase) {
    for (int j = 0; j < kRow; ++j)
        field[j] = std::sin(0.17 * step + 0.3 * j + phase) + 0.5 * std::cos(0.29 * step - 0.5 * j);
    const Component old = field;
    for (int i = 0; i < kNx; ++i)
        for (int at = kFirst + i * kRow; at < kFirst + i * kRow + kNy; ++at)
            field[at] += 0.8 * (old[at - kRow] - old[at]) + 0.05 * (old[at - 1] - 2 * old[at] + old[at + 1]);
}

void append(std::ofstream& file, const Component& u, const Component& v) {
    for (const Component* field : {&u, &v})
        for (int i = 0; i < kNx; ++i)
            file.write(reinterpret_cast<const char*>(&(*field)[kFirst + i * kRow]), kNy * sizeof(double));
}

// A noisy instrument that loses 40% of its vectors.
void measure(const Component& u, const Component& v, Component& seen_u, Component& seen_v, std::mt19937& random) {
    std::normal_distribution<double> noise(0, 0.01);
    for (std::size_t at = 0; at < u.size(); ++at) {
        const bool lost = random() % 100 < 40;
        seen_u[at] = lost ? NAN : u[at] + noise(random);
        seen_v[at] = lost ? NAN : v[at] + noise(random);
    }
}

int main(int count, char** arguments) try {
    const std::string task = count == 2 ? arguments[1] : "";
    if (task != "record" && task != "repair") throw std::runtime_error("usage: solver record|repair");
    static Component u, v, seen_u, seen_v, std_u, std_v;
    std::mt19937 random(task == "record" ? 1 : 2);
    int step = 0;
    auto next_step = [&] {
        advance(u, step, 0);
        advance(v, step++, 1.5);
        measure(u, v, seen_u, seen_v, random);
    };
    while (step < kSpinUp + (task == "repair" ? kTraining : 0)) next_step();

    if (task == "record") {
        std::ofstream training("training.bin", std::ios::binary);
        for (int n = 0; n < kTraining; ++n) {
            next_step();
            append(training, seen_u, seen_v);
        }
        return 0;
    }

    pyrecon::Plan plan(pyrecon::Model("flow.basis"), {2, 2, {kNx, kNy}, {}});
    const pyrecon::Field seen({&seen_u[kFirst], &seen_v[kFirst]}, {kRow, 1});
    pyrecon::Extras extras;
    extras.std = pyrecon::Field({&std_u[kFirst], &std_v[kFirst]}, {kRow, 1});

    std::ofstream measured("measured.bin", std::ios::binary), repaired("repaired.bin", std::ios::binary);
    for (int n = 0; n < kRepairs; ++n) {
        next_step();
        append(measured, seen_u, seen_v);
        const pyrecon::Report report = plan.run(seen, seen, extras);
        append(repaired, seen_u, seen_v);
        append(repaired, std_u, std_v);
        if (n % 10 == 0)
            std::cout << "step " << step << ": filled " << report.filled << ", misfit " << report.misfit << '\n';
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
