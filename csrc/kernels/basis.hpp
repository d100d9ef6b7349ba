#pragma once

#include <variant>

#include "kernels/basis_passes.hpp"
#include "kernels/residual_kriging.hpp"
#include "kernels/streamed_memory.hpp"

namespace pyrecon {

// snapshot = mean + sum of coefficient * mode + residual. docs/model-format.md describes the arrays.
struct BasisArrays {
    Index components, rank;
    Point shape;                                      // axes that the grid lacks come last, and have one point
    std::variant<const float*, const double*> modes;  // rank x components x points
    const double* variances;                          // rank
    const double* noise;                              // components
    const double* mean;                               // components x points; NaN in solids
    const double* residual;                           // components x points
    double coupling;
    KrigingArrays neighbours;
};

// A basis laid out for the passes over it. It never changes, so threads can share it.
class Basis {
public:
    // Copies the arrays. Throws std::invalid_argument if their values make no basis.
    explicit Basis(const BasisArrays& arrays);

    // The modes from value `first` of a component on, times their standard deviations and divided by the noise.
    const void* modes_at(Index component, Index first) const;
    bool single_precision() const { return single_precision_; }

    const Index components, points, rank;
    const std::vector<double> noise, mean, residual;
    const double coupling;
    const ResidualKriging kriging;

private:
    template <class Real>
    void store_modes(const Real* modes, const double* variances);

    bool single_precision_;
    Index pitch_;  // points, rounded up to whole blocks
    StreamedMemory modes_;
};

}  // namespace pyrecon
