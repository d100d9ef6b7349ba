#pragma once

#include "kernels/gappy_pod.hpp"
#include "library/plan.hpp"

namespace pyrecon::library {

class BasisPlan : public Plan {
public:
    BasisPlan(std::shared_ptr<const Basis> basis, const FieldGrid& grid, int threads,
              int vector_bytes = widest_vectors())
        : Plan(grid, grid, threads, {true, true}), basis_(std::move(basis)), pod_(*basis_, team_, vector_bytes) {}

private:
    Outcome compute(const Staged& staged) override {
        const auto fit = pod_.repair(staged.values, staged.solid, staged.denoised, staged.single_precision);
        if (!fit)
            throw Failure(PYRECON_BAD_VALUES, "the snapshot has infinite values, or values far beyond the basis's; "
                                              "check its units, and mark fill values as gaps");
        if (staged.std) pod_.uncertainty(staged.std);
        return {staged.values, {fit->measured, fit->gaps, fit->misfit, fit->surprise, fit->reused}};
    }

    std::shared_ptr<const Basis> basis_;
    GappyPod pod_;
};

}  // namespace pyrecon::library
