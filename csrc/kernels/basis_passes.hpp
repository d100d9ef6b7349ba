// The passes of gappy POD over a basis W, whose rows are values and whose columns are modes.
// They count in units of the noise: r = (value - mean) / noise.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pyrecon {

constexpr std::ptrdiff_t kMaxBasisRank = 1000;
// W is stored as [block][mode][value in block], so that every pass reads it in order.
constexpr std::ptrdiff_t kBasisBlock = 64;
// The values that are packed together for products between modes.
constexpr std::ptrdiff_t kPanelValues = 1024, kPanelPitch = kPanelValues + kBasisBlock + 16;
// Register tiles reach this far past the last mode.
constexpr std::ptrdiff_t kSpareModes = 4;
// The neighbours whose residual is carried into a gap.
constexpr int kKrigingTaps = 12;

// Consecutive values of one component, starting at a block.
struct BasisStretch {
    std::ptrdiff_t count, rank;
    const void* modes;
    const double* mean;  // NaN where the basis has a solid
    double noise;
    std::uint8_t* state;  // a PointState per value
};

struct StretchSums {
    std::ptrdiff_t measured, gaps, edges;  // edges: neighbours of which one is a gap and one is measured
    bool mask_changed;
    double fluctuation, residual;  // sums of squares over the measured values
};

// `scratch` holds (rank + kSpareModes) x kPanelPitch doubles and starts on a cache line.
struct BasisPasses {
    // Sets the state from the NaN in `values` and from `solid`, and sums `projection` = W' r over the measured values.
    void (*project)(BasisStretch, const double* values, const std::uint8_t* solid, void* scratch, double* projection,
                    StretchSums&);
    // The lower triangle of W' W over the measured values, or over all others, row-major.
    void (*gram)(BasisStretch, bool of_measured, void* scratch, double* gram);
    // Writes the model at the gaps of `values`, and at all fluid values of `denoised`, which may be null.
    // `residuals` receives r - W a at the measured values, and zero elsewhere.
    void (*expand)(BasisStretch, const double* coefficients, void* scratch, double* values, double* denoised,
                   float* residuals, StretchSums&);
    // Adds to each gap its neighbours' residuals, `jumps` values away, times weights stored as W is.
    void (*krige)(BasisStretch, const std::ptrdiff_t* jumps, const float* weights, const float* residuals,
                  double* values);
    // |T w|^2 for the row w of each gap. T is lower triangular, row-major, with kSpareModes more rows of zeros.
    void (*leverage)(BasisStretch, const double* triangle, void* scratch, double* squares);
};

// For modes of type Stored and arithmetic in Real. Compiled once per vector size.
template <int VectorBytes, class Stored, class Real>
BasisPasses basis_passes();

}  // namespace pyrecon
