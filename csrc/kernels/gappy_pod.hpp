#pragma once

#include <optional>

#include "kernels/basis.hpp"
#include "kernels/thread_team.hpp"
#include "kernels/vectors.hpp"

namespace pyrecon {

struct PodFit {
    Index measured, gaps;
    double misfit;    // what the model leaves of the measured fluctuation, as a ratio of root sums of squares
    double surprise;  // the residual, relative to the one that validation found
    bool reused;      // the factorisation is that of the snapshot before
};

// Regularised gappy POD: with unit Gaussian priors on the coefficients a, and the coupling k,
//   (I + W' W / k) a = W' r / k   over the measured values.
// A gap gets the model's value, and the residual that its measured neighbours predict.
// Arrays are contiguous components x points. No call allocates, and the results do not depend on the team's size.
class GappyPod {
public:
    GappyPod(const Basis& basis, ThreadTeam& team, int vector_bytes = widest_vectors());

    // Fills the NaN of `values` that are not solid. `denoised` may be null. Single precision is used if
    // `single_suffices`, the basis has it and the mask allows it. Gives nothing if values are infinite or overflow.
    std::optional<PodFit> repair(double* values, const std::uint8_t* solid, double* denoised, bool single_suffices);

    // The standard deviation of the last repair: 0 at measured values and NaN in solids.
    void uncertainty(double* deviations);

private:
    struct Part {
        BasisStretch stretch;
        Index component, first;  // `first` counts in the whole snapshot
        StretchSums sums;
        float* weights;  // of each value's neighbours
    };

    template <class Pass>
    void for_each_part(Pass pass);
    StretchSums total() const;
    void use_precision(bool single);
    void project(const double* values, const std::uint8_t* solid);
    double* sum_grams(bool of_measured);
    bool factorise(bool by_difference);
    double solve();
    void krige(double* values);

    const Basis& basis_;
    ThreadTeam& team_;
    const int vector_bytes_;
    const Index rank_;
    std::vector<Part> parts_;
    const Index margin_;  // before and after the snapshot in `state_` and `residuals_`
    std::vector<std::uint8_t> state_;
    std::vector<float> residuals_, shares_;  // `shares_`: what kriging leaves of the standard deviation
    StreamedMemory weights_;
    std::vector<AlignedZeros<double>> scratch_;  // per thread
    std::vector<double> projections_, grams_;    // per part
    std::vector<double> whole_gram_, inverse_;   // W' W over all values; the inverse of the Cholesky factor
    std::vector<double> coefficients_, spreads_;
    BasisPasses passes_;
    bool single_ = false, single_asked_ = false, factorised_ = false, weights_known_ = false, spreads_known_ = false;
    double coupling_ = 1, spread_scale_ = 1;
};

}  // namespace pyrecon
