#include "kernels/residual_kriging.hpp"

#include <stdexcept>

#include "kernels/point_state.hpp"

namespace pyrecon {

constexpr int kTaps = kKrigingTaps;

ResidualKriging::ResidualKriging(const KrigingArrays& arrays, Index components, const Point& shape) {
    const Index taps = arrays.taps;
    if (taps == 0) return;
    if (taps > kTaps) throw std::invalid_argument("it has too many neighbours");
    on_grid_.resize(shape[0] * shape[1] * shape[2]);
    for (Index tap = 0; tap < taps; ++tap) {
        const std::int32_t* offset = arrays.offsets + 3 * tap;
        Point from, to;
        for (int a = 0; a < 3; ++a) {
            if (std::abs(Index{offset[a]}) >= shape[a]) throw std::invalid_argument("a neighbour is off the grid");
            from[a] = std::max(-offset[a], 0);
            to[a] = shape[a] - std::max(offset[a], 0);
            jumps_[tap] = jumps_[tap] * shape[a] + offset[a];
        }
        reach_ = std::max(reach_, std::abs(jumps_[tap]));
        for (Index i = from[0]; i < to[0]; ++i)
            for (Index j = from[1]; j < to[1]; ++j)
                for (Index k = from[2]; k < to[2]; ++k) on_grid_[(i * shape[1] + j) * shape[2] + k] |= 1 << tap;
    }
    weights_.resize(components << kTaps);
    for (Index c = 0; c < components; ++c)
        for (unsigned pattern = 0; pattern < 1u << taps; ++pattern)
            weights_[c << kTaps | pattern] = solve(arrays.correlations + c * (taps + 1) * (taps + 1), taps, pattern);
}

// In the Cholesky factor of the measured neighbours and then the gap, the last row holds the prediction and its error.
ResidualKriging::Weights ResidualKriging::solve(const double* correlations, Index taps, unsigned pattern) {
    int members[kTaps + 1], last = 0;
    for (int tap = 0; tap < taps; ++tap)
        if (pattern >> tap & 1) members[last++] = tap;
    members[last] = static_cast<int>(taps);
    double factor[kTaps + 1][kTaps + 1];
    for (int i = 0; i <= last; ++i)
        for (int j = 0; j <= i; ++j) {
            double rest = correlations[members[i] * (taps + 1) + members[j]];
            const bool bounded = std::abs(rest) <= 2;
            for (int k = 0; k < j; ++k) rest -= factor[i][k] * factor[j][k];
            if (!bounded || (i == j && !(rest > 1e-9))) throw std::invalid_argument("its correlations are impossible");
            factor[i][j] = i == j ? std::sqrt(rest) : rest / factor[j][j];
        }
    Weights weights{{}, static_cast<float>(factor[last][last])};
    double* solution = factor[last];
    for (int i = last - 1; i >= 0; --i) {
        for (int k = i + 1; k < last; ++k) solution[i] -= factor[k][i] * solution[k];
        weights.of[members[i]] = static_cast<float>(solution[i] /= factor[i][i]);
    }
    return weights;
}

void ResidualKriging::look_up(Index component, Index first, const BasisStretch& stretch, float* weights,
                              float* shares) const {
    for (Index start = 0; start < stretch.count; start += kBasisBlock, weights += kTaps * kBasisBlock) {
        const std::uint8_t* state = stretch.state + start;
        std::uint16_t patterns[kBasisBlock] = {};
        for (int tap = 0; tap < kTaps; ++tap) {
            const std::uint8_t* neighbours = state + jumps_[tap];
            for (Index i = 0; i < kBasisBlock; ++i) patterns[i] |= (neighbours[i] & kMeasured) << tap;
        }
        // Listed first, as a branch on each value would be defeated by random gaps.
        Index gaps[kBasisBlock], count = 0;
        for (Index i = 0; i < std::min(kBasisBlock, stretch.count - start); ++i) {
            gaps[count] = i;
            count += state[i] == kGap;
        }
        const Weights* found[kBasisBlock];
        for (Index n = 0; n < count; ++n) {
            found[n] = &weights_[component << kTaps | (patterns[gaps[n]] & on_grid_[first + start + gaps[n]])];
            __builtin_prefetch(found[n]);
        }
        std::fill_n(weights, kTaps * kBasisBlock, 0.0f);
        for (Index n = 0; n < count; ++n) {
            for (int tap = 0; tap < kTaps; ++tap) weights[tap * kBasisBlock + gaps[n]] = found[n]->of[tap];
            shares[start + gaps[n]] = found[n]->left;
        }
    }
}

}  // namespace pyrecon
