#include <numeric>

#include "kernels/local_model.hpp"
#include "kernels/parallel.hpp"
#include "kernels/vectors.hpp"

namespace pyrecon::local {

template <class Real>
Routines<Real> best_routines([[maybe_unused]] int vector_bytes) {
#ifdef PYRECON_X86
    vector_bytes = std::min(vector_bytes, widest_vectors());
    if (vector_bytes >= 64) return routines<64, Real>();
    if (vector_bytes >= 32) return routines<32, Real>();
#endif
    return routines<16, Real>();
}

namespace {

template <class Real>
double run(const Sweep<Real>& job, Stage stage, int threads, int vector_bytes) {
    const auto sweep = best_routines<Real>(vector_bytes).sweep;
    const Index points = job.stencil.points, values = points * job.stencil.row();
    // Chunks depend on the shape alone, so sums are added in the same order on any number of threads.
    const Index chunks = std::clamp<Index>(values >> 15, 1, 64);
    std::vector<double> sums(chunks);
    parallel_for(chunks, stage == Stage::turn && chunks < 16 ? 1 : threads, [&] {
        return [&](Index chunk) { sums[chunk] = sweep(job, stage, points * chunk / chunks, points * (chunk + 1) / chunks); };
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace

template <class Real>
void whiten(Sweep<Real> job, int threads, int vector_bytes) {
    job.early = nullptr;
    run(job, Stage::whiten_values, threads, vector_bytes);
}

template <class Real>
Index relax(Sweep<Real> job, Index steps, double tolerance, int threads, int vector_bytes) {
    auto all = [&](Stage stage) { return run(job, stage, threads, vector_bytes); };
    all(Stage::spread_weights);
    all(Stage::scale);
    all(Stage::whiten_values);
    double square = all(Stage::first_residual), gains = 0;
    job.step = job.momentum = 0;
    all(Stage::turn);
    for (Index taken = 0; taken < steps; ++taken) {
        const double curvature = all(Stage::whiten_direction), gain = square * square / curvature;
        if (!(curvature > 0 && square > 0)) return taken;
        job.step = square / curvature;
        const bool last = taken + 1 == steps || gain < tolerance * (gains += gain);
        const double next = last ? 0 : all(Stage::advance);
        job.momentum = next / square;
        all(Stage::turn);
        if (last) return taken + 1;
        square = next;
    }
    return 0;
}

template Routines<float> best_routines(int);
template Routines<double> best_routines(int);
template void whiten(Sweep<float>, int, int);
template void whiten(Sweep<double>, int, int);
template Index relax(Sweep<float>, Index, double, int, int);
template Index relax(Sweep<double>, Index, double, int, int);

}  // namespace pyrecon::local
