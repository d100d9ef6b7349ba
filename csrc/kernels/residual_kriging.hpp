#pragma once

#include <cstdint>

#include "kernels/basis_passes.hpp"
#include "kernels/grid.hpp"

namespace pyrecon {

struct KrigingArrays {
    Index taps;                   // 0 for none
    const std::int32_t* offsets;  // taps x 3, in grid steps
    const double* correlations;   // components x (taps + 1) x (taps + 1); the gap itself comes last
};

// Predicts what the modes miss at a gap from what they miss at its measured neighbours. The weights depend only on
// which neighbours those are, so they are solved in advance for every pattern.
class ResidualKriging {
public:
    // Axes that the grid lacks come last, and have one point. Throws std::invalid_argument.
    ResidualKriging(const KrigingArrays& arrays, Index components, const Point& shape);

    bool active() const { return !weights_.empty(); }
    // States and residuals must be readable this far before and after a snapshot.
    Index reach() const { return reach_ + kBasisBlock; }
    const Index* jumps() const { return jumps_.data(); }

    // For a stretch that starts at grid point `first`: the weights of each value as [block][tap][value in block], zero
    // but at gaps, and the share of the residual's standard deviation that they leave.
    void look_up(Index component, Index first, const BasisStretch& stretch, float* weights, float* shares) const;

private:
    struct alignas(64) Weights {
        float of[kKrigingTaps];
        float left;
    };

    static Weights solve(const double* correlations, Index taps, unsigned pattern);

    std::array<Index, kKrigingTaps> jumps_{};
    Index reach_ = 0;
    std::vector<std::uint16_t> on_grid_;  // per point, a bit for each tap
    std::vector<Weights> weights_;
};

}  // namespace pyrecon
