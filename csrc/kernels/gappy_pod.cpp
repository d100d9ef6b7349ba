#include "kernels/gappy_pod.hpp"

#include <limits>

namespace pyrecon {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Index kValuesPerPart = 4096, kMostParts = 64;
// Rounding is amplified by about this much before the short cuts give way to a direct sum in double precision.
constexpr double kMostInSingle = 300, kMostInDouble = 1e5;
// The validated noise counts as this many measurements when a snapshot's own residual rescales it.
constexpr double kPriorMeasurements = 10;
constexpr double kLargestCost = 1e50;  // keeps the residuals well within the range of a float

template <class Stored, class Real>
BasisPasses passes_for([[maybe_unused]] int vector_bytes) {
#ifdef PYRECON_X86
    if (vector_bytes >= 64) return basis_passes<64, Stored, Real>();
    if (vector_bytes >= 32) return basis_passes<32, Stored, Real>();
#endif
    return basis_passes<16, Stored, Real>();
}

// Four sums at once, so that each addition need not wait for the one before.
double dot(const double* left, const double* right, Index count) {
    double sums[4] = {};
    Index i = 0;
    for (; i + 4 <= count; i += 4)
        for (int n = 0; n < 4; ++n) sums[n] += left[i + n] * right[i + n];
    for (; i < count; ++i) sums[0] += left[i] * right[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// In a patch, neighbours share their residual and so count as fewer measurements; scattered ones each count.
// The mask's correlation between neighbours tells the two apart.
double coupling_of(const StretchSums& mask, double in_patches) {
    if (mask.measured == 0 || mask.gaps == 0) return 1;
    const double edges_if_scattered = 2.0 * mask.measured * mask.gaps / (mask.measured + mask.gaps);
    const double correlation = std::max(1 - mask.edges / edges_if_scattered, 0.0);
    return 1 + (in_patches - 1) * correlation * correlation;
}

}  // namespace

GappyPod::GappyPod(const Basis& basis, ThreadTeam& team, int vector_bytes)
    : basis_(basis), team_(team), vector_bytes_(std::min(vector_bytes, widest_vectors())), rank_(basis.rank),
      margin_(basis.kriging.reach()), state_(basis.mean.size() + 2 * margin_), residuals_(state_.size()),
      shares_(basis.mean.size(), 1),
      weights_(basis.kriging.active() * basis.components * (basis.points + kBasisBlock) * sizeof(float[kKrigingTaps])),
      scratch_(team.size(), AlignedZeros<double>((rank_ + kSpareModes) * kPanelPitch)),
      inverse_((rank_ + kSpareModes) * rank_), coefficients_(rank_),
      spreads_(basis.mean.size()) {
    const Index blocks = (basis.points + kBasisBlock - 1) / kBasisBlock;
    const Index count = std::clamp<Index>(basis.points / kValuesPerPart, 1, kMostParts);
    for (Index c = 0; c < basis.components; ++c)
        for (Index n = 0; n < count; ++n) {
            const Index start = blocks * n / count * kBasisBlock, first = c * basis.points + start;
            const Index end = std::min(blocks * (n + 1) / count * kBasisBlock, basis.points);
            const BasisStretch stretch{end - start,        rank_,          basis.modes_at(c, start),
                                       &basis.mean[first], basis.noise[c], &state_[margin_ + first]};
            const Index weights_before = basis.kriging.active() ? (c * blocks * kBasisBlock + start) * kKrigingTaps : 0;
            parts_.push_back({stretch, c, first, {}, weights_.as<float>() + weights_before});
        }
    projections_.resize(parts_.size() * rank_);
    grams_.resize(parts_.size() * rank_ * rank_);
    use_precision(false);
    const double* whole = sum_grams(false);  // nothing is measured yet
    whole_gram_.assign(whole, whole + rank_ * rank_);
}

template <class Pass>
void GappyPod::for_each_part(Pass pass) {
    team_.run(parts_.size(), [&](Index index, int member) { pass(parts_[index], index, scratch_[member].data()); });
}

StretchSums GappyPod::total() const {
    StretchSums all{};
    for (const Part& part : parts_) {
        all.measured += part.sums.measured;
        all.gaps += part.sums.gaps;
        all.edges += part.sums.edges;
        all.mask_changed |= part.sums.mask_changed;
        all.fluctuation += part.sums.fluctuation;
        all.residual += part.sums.residual;
    }
    return all;
}

void GappyPod::use_precision(bool single) {
    single_ = single;
    passes_ = single                      ? passes_for<float, float>(vector_bytes_)
              : basis_.single_precision() ? passes_for<float, double>(vector_bytes_)
                                          : passes_for<double, double>(vector_bytes_);
}

void GappyPod::project(const double* values, const std::uint8_t* solid) {
    for_each_part([&](Part& part, Index index, void* scratch) {
        passes_.project(part.stretch, values + part.first, solid + part.first, scratch, &projections_[index * rank_],
                        part.sums);
    });
}

double* GappyPod::sum_grams(bool of_measured) {
    const Index size = rank_ * rank_;
    for_each_part([&](Part& part, Index index, void* scratch) {
        passes_.gram(part.stretch, of_measured, scratch, &grams_[index * size]);
    });
    for (std::size_t part = 1; part < parts_.size(); ++part)
        for (Index i = 0; i < size; ++i) grams_[i] += grams_[part * size + i];
    return grams_.data();
}

// `by_difference` takes the unmeasured values from the whole, which is quicker if they are fewer. That and single
// precision are short cuts: returns false if one was taken and this mask amplifies its rounding too much.
bool GappyPod::factorise(bool by_difference) {
    const Index n = rank_;
    double* factor = sum_grams(!by_difference);
    for (Index i = 0; by_difference && i < n * n; ++i) factor[i] = whole_gram_[i] - factor[i];
    coupling_ = coupling_of(total(), basis_.coupling);
    for (Index i = 0; i < n; ++i) {
        double* row = factor + i * n;
        for (Index j = 0; j < i; ++j) row[j] = (row[j] / coupling_ - dot(row, factor + j * n, j)) * inverse_[j * n + j];
        // The prior keeps every pivot above 1. Rounding must not undo that, even where it outweighs the prior.
        const double diagonal = 1 + row[i] / coupling_ * (1 + 1e-14);
        const double reciprocal = 1 / std::sqrt(std::max(diagonal - dot(row, row, i), 1.0));
        double* inverse_row = &inverse_[i * n];
        std::fill_n(inverse_row, i, 0.0);
        inverse_row[i] = reciprocal;
        for (Index k = 0; k < i; ++k) {
            const double weight = row[k] * reciprocal;
            for (Index j = 0; j <= k; ++j) inverse_row[j] -= weight * inverse_[k * n + j];
        }
        for (Index j = 0; (single_ || by_difference) && j <= i; ++j) {
            const double size = (by_difference ? whole_gram_ : grams_)[j * n + j] / coupling_;
            if (!(size * inverse_row[j] * inverse_row[j] < (single_ ? kMostInSingle : kMostInDouble))) return false;
        }
    }
    return true;
}

// Finds the coefficients, and returns the sum of their squares.
double GappyPod::solve() {
    double* projection = projections_.data();
    for (std::size_t part = 1; part < parts_.size(); ++part)
        for (Index i = 0; i < rank_; ++i) projection[i] += projections_[part * rank_ + i];
    std::fill(coefficients_.begin(), coefficients_.end(), 0.0);
    for (Index i = 0; i < rank_; ++i) {
        const double* row = &inverse_[i * rank_];
        const double halfway = dot(row, projection, i + 1) / coupling_;
        for (Index j = 0; j <= i; ++j) coefficients_[j] += halfway * row[j];
    }
    return dot(coefficients_.data(), coefficients_.data(), rank_);
}

void GappyPod::krige(double* values) {
    const ResidualKriging& kriging = basis_.kriging;
    for_each_part([&](Part& part, Index, void*) {
        float* weights = part.weights;
        if (!weights_known_)
            kriging.look_up(part.component, part.first % basis_.points, part.stretch, weights, &shares_[part.first]);
        passes_.krige(part.stretch, kriging.jumps(), weights, &residuals_[margin_ + part.first], values + part.first);
    });
    weights_known_ = true;
}

std::optional<PodFit> GappyPod::repair(double* values, const std::uint8_t* solid, double* denoised,
                                       bool single_suffices) {
    const bool single_asked = single_suffices && basis_.single_precision();
    project(values, solid);
    const bool reused = factorised_ && single_asked == single_asked_ && !total().mask_changed;
    if (!reused) {
        const bool projected_in_single = single_;
        use_precision(single_asked);
        if (!factorise(2 * total().measured > static_cast<Index>(basis_.mean.size()))) {
            use_precision(false);
            factorise(false);
        }
        if (single_ != projected_in_single) project(values, solid);
        single_asked_ = single_asked;
        factorised_ = true;
        weights_known_ = spreads_known_ = false;
    }
    if (!std::isfinite(total().fluctuation)) return std::nullopt;
    const double prior_cost = solve();
    for_each_part([&](Part& part, Index, void* scratch) {
        passes_.expand(part.stretch, coefficients_.data(), scratch, values + part.first,
                       denoised ? denoised + part.first : nullptr, &residuals_[margin_ + part.first], part.sums);
    });
    const StretchSums sums = total();
    // For snapshots like the training ones, each measurement adds 1 to this on average.
    const double cost = sums.residual + prior_cost;
    if (!(cost < kLargestCost)) return std::nullopt;
    if (basis_.kriging.active()) krige(values);
    spread_scale_ = std::sqrt((kPriorMeasurements + cost) / (kPriorMeasurements + sums.measured));
    if (sums.measured == 0) return PodFit{0, sums.gaps, kNan, kNan, reused};
    const double misfit = sums.fluctuation > 0 ? std::sqrt(sums.residual / sums.fluctuation) : 0;
    return PodFit{sums.measured, sums.gaps, misfit, std::sqrt(cost / sums.measured), reused};
}

void GappyPod::uncertainty(double* deviations) {
    for_each_part([&](Part& part, Index, void* scratch) {
        const BasisStretch stretch = part.stretch;
        double* spreads = &spreads_[part.first];
        if (!spreads_known_) {
            std::fill_n(spreads, stretch.count, 0.0);
            passes_.leverage(stretch, inverse_.data(), scratch, spreads);
            const double* residual = &basis_.residual[part.first];
            constexpr double kKept[] = {1, 0, kNan};  // by PointState
            for (Index i = 0; i < stretch.count; ++i)
                spreads[i] = kKept[stretch.state[i]] * shares_[part.first + i] *
                             std::sqrt(residual[i] * residual[i] + stretch.noise * stretch.noise * spreads[i]);
        }
        const double scale = spread_scale_;
        for (Index i = 0; i < stretch.count; ++i) deviations[part.first + i] = scale * spreads[i];
    });
    spreads_known_ = true;
}

}  // namespace pyrecon
