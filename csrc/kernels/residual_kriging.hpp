#pragma once

#include <cstdint>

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
    static constexpr int kTaps = 12;

    struct Gap {
        std::uint32_t place;
        std::uint16_t pattern;
    };

    // Axes that the grid lacks come last, and have one point. Throws std::invalid_argument.
    ResidualKriging(const KrigingArrays& arrays, Index components, const Point& shape);

    bool active() const { return !weights_.empty(); }
    // States and residuals must be readable this far before and after a snapshot.
    Index reach() const { return reach_; }

    // Lists those gaps among `count` states, from grid point `first` on, that have a measured neighbour.
    Index find_gaps(const std::uint8_t* state, Index first, Index count, Gap* gaps) const;
    // Adds `noise` times the prediction. Residuals are zero where nothing is measured.
    void correct(Index component, const Gap* gaps, Index count, const float* residuals, double noise, double* values) const;
    // The share of the residual's standard deviation that the prediction leaves.
    double share_left(Index component, const Gap& gap) const { return weights_[component << kTaps | gap.pattern].left; }

private:
    struct alignas(64) Weights {
        float of[kTaps];
        float left;
    };

    static Weights solve(const double* correlations, Index taps, unsigned pattern);

    std::array<Index, kTaps> jumps_{};
    Index reach_ = 0;
    std::vector<std::uint16_t> on_grid_;  // per point, a bit for each tap
    std::vector<Weights> weights_;
};

}  // namespace pyrecon
