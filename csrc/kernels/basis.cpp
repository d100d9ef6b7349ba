#include "kernels/basis.hpp"

#include <stdexcept>

namespace pyrecon {
namespace {

// Sums of squares of modes this far above the noise still fit in a float.
constexpr double kLargestSignal = 1e12;

void require(bool holds, const char* otherwise) {
    if (!holds) throw std::invalid_argument(otherwise);
}

Index checked_rank(const BasisArrays& arrays) {
    require(arrays.rank > 0 && arrays.rank <= kMaxBasisRank, "it has no modes, or too many");
    return arrays.rank;
}

}  // namespace

Basis::Basis(const BasisArrays& arrays)
    : components(arrays.components), points(arrays.shape[0] * arrays.shape[1] * arrays.shape[2]),
      rank(checked_rank(arrays)), noise(arrays.noise, arrays.noise + components),
      mean(arrays.mean, arrays.mean + components * points),
      residual(arrays.residual, arrays.residual + components * points), coupling(arrays.coupling),
      kriging(arrays.neighbours, components, arrays.shape),
      single_precision_(std::holds_alternative<const float*>(arrays.modes)),
      pitch_((points + kBasisBlock - 1) / kBasisBlock * kBasisBlock),
      modes_(components * pitch_ * rank * (single_precision_ ? 4 : 8)) {
    require(coupling >= 1 && coupling < 1e12, "its coupling is out of range");
    for (const double level : noise) require(std::isnormal(level) && level > 0, "its noise is not positive");
    for (std::size_t i = 0; i < mean.size(); ++i) {
        require(!std::isinf(mean[i]), "its mean is infinite");
        require(std::isnan(mean[i]) || (std::isfinite(residual[i]) && residual[i] >= 0), "its residual is invalid");
    }
    std::visit([&](auto* modes) { store_modes(modes, arrays.variances); }, arrays.modes);
}

template <class Real>
void Basis::store_modes(const Real* modes, const double* variances) {
    Real* stored = modes_.as<Real>();
    for (Index mode = 0; mode < rank; ++mode) {
        require(std::isfinite(variances[mode]) && variances[mode] >= 0, "its variances are invalid");
        for (Index c = 0; c < components; ++c, modes += points) {
            const double scale = std::sqrt(variances[mode]) / noise[c];
            for (Index p = 0; p < points; ++p) {
                if (std::isnan(mean[c * points + p])) continue;
                const double value = modes[p] * scale;
                require(std::abs(value) < kLargestSignal, "its modes are not finite, or far above its noise");
                const Index within = p % kBasisBlock;
                stored[(c * pitch_ + p - within) * rank + mode * kBasisBlock + within] = static_cast<Real>(value);
            }
        }
    }
}

const void* Basis::modes_at(Index component, Index first) const {
    return modes_.as<char>() + (component * pitch_ + first) * rank * (single_precision_ ? 4 : 8);
}

}  // namespace pyrecon
