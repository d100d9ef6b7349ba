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

    // Corrects one snapshot, with one view a component. It does not allocate, and its taps must stay in the snapshot.
    template <class Real>
    void add(const FieldView<const Real>* coarse, const FieldView<Real>* fine, Real* workspace) const;
    // The number of Real values that `add` needs as its workspace.
    Index workspace_size() const { return state_size() + scratch_size(); }

    // Corrects `batch` snapshots, and reads as many before and after them as the taps reach.
    template <class Real>
    void add_series(const FieldView<const Real>* coarse, const FieldView<Real>* fine, Index batch, int threads) const;

private:
    Index values() const { return arrays_.centre.size(); }
    Index state_size() const { return values() + 1 + modes_; }
    Index scratch_size() const { return tap_points_.size() + outputs_; }
    Point place_of(Index cell) const;
    template <class Real>
    void encode(const FieldView<const Real>* coarse, Real* state) const;
    template <class Real>
    void add_cell(const Real* state, Index cell, const FieldView<Real>* fine, Real* scratch) const;
    template <class Real>
    void standardise(const FieldView<const Real>* coarse, Index cell, Index count, Index pitch, Real* x) const;
    template <class Visit>
    void for_each_tap(const Point& cell, Visit visit) const;
    template <class Real, class Count>
    void spread(const Real* sums, Index pitch, const Point& cell, const FieldView<Real>* fine, Index start, Count count) const;

    CorrectionArrays arrays_;
    std::array<std::vector<Index>, 3> starts_;  // the first fine point of each cell, and the end
    std::array<std::vector<Index>, 3> read_;    // the flat step that a tap reads, from `reach_` before the grid on
    std::vector<Index> tap_points_;             // relative to a cell away from the edges
    Point slots_{}, reach_{};
    Index outputs_, modes_, earliest_ = 0, latest_ = 0;
};

// Snapshots that are corrected together.
constexpr Index kCorrectionBlock = 16;

// out (rows x kCorrectionBlock) += matrix (rows x depth) * the `depth` runs of values that start at x + places[i].
// This and the next are compiled once per vector size.
template <int VectorBytes, class Real>
void add_block_product(const float* matrix, Index rows, Index depth, const Real* x, const Index* places, Real* out);

// out (rows) += matrix (rows x depth) * x (depth).
template <int VectorBytes, class Real>
void add_product(const float* matrix, Index rows, Index depth, const Real* x, Real* out);

}  // namespace pyrecon
