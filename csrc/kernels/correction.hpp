// A linear correction to an interpolated field: stencil filters on the coarse values, and modal terms.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/resampler.hpp"

namespace pyrecon {

// Every coarse point owns a block of fine points, a cell, of at most `slots` points along each axis. With
// x = (coarse - centre) / scale, a cell's values grow by scale * (weights[group] * x[taps] + local * [1, encoder * x]).
// Axes that the grid lacks come last, and have one point. Arrays are row-major.
struct CorrectionArrays {
    Point coarse, fine;
    std::array<bool, 3> periodic;      // taps wrap; otherwise they stop at the edge
    Centering centering;
    std::vector<double> scale;         // components
    std::vector<double> centre;        // components x coarse points
    std::vector<std::int32_t> taps;    // taps x 5: component, three offsets in space, one in time
    std::vector<std::int32_t> groups;  // coarse points
    std::vector<float> weights;        // groups x (components x slots) x taps
    std::vector<float> encoder;        // modes x components x coarse points
    std::vector<float> local;          // coarse points x (components x slots) x (1 + modes), or empty
};

// Immutable once built, so threads may share one if each has its own workspace.
class Correction {
public:
    // Throws std::invalid_argument unless the arrays fit together.
    explicit Correction(CorrectionArrays arrays);

    const CorrectionArrays& arrays() const { return arrays_; }
    Index components() const { return arrays_.scale.size(); }
    Index cells() const { return arrays_.groups.size(); }
    bool uses_other_snapshots() const { return earliest_ < 0 || latest_ > 0; }
    Index earliest() const { return earliest_; }
    Index latest() const { return latest_; }

    // Numbers of Real values.
    Index state_size(Index batch = 1) const;
    Index workspace_size() const;

    // Reads `batch` snapshots into `state`, one view a component, and as many before and after as the taps reach.
    template <class Real>
    void prepare(const FieldView<const Real>* coarse, Real* state, Index batch = 1) const;

    // Corrects cells first to last - 1 of those snapshots. Threads may share a state. Neither call allocates.
    template <class Real>
    void add(const Real* state, const FieldView<Real>* fine, Real* workspace, Index batch, Index first, Index last) const;

private:
    Index pitch(Index batch) const;
    template <class Real>
    void gather(const Real* state, const Point& cell, Index pitch, Index count, Real* features) const;

    CorrectionArrays arrays_;
    std::array<std::vector<Index>, 3> starts_;  // the first fine point of each cell, and the end
    std::vector<Index> tap_points_;             // relative to a cell away from the edges
    Point slots_{}, reach_{};
    Index outputs_, modes_, earliest_ = 0, latest_ = 0;
};

// Snapshots that are corrected together.
constexpr Index kCorrectionBlock = 16;

// out (rows x count) += matrix (rows x depth) * x (depth x count, rows `stride` apart), where count is 1 (with a stride
// of 1) or kCorrectionBlock. Compiled once per vector size.
template <int VectorBytes, class Real>
void add_product(const float* matrix, Index rows, Index depth, const Real* x, Index stride, Index count, Real* out);

}  // namespace pyrecon
