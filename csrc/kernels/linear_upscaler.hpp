// A trained linear upscaling model, applied to one snapshot at a time: cubic splines and a correction.
#pragma once

#include <optional>

#include "kernels/cell_means.hpp"
#include "kernels/correction.hpp"

namespace pyrecon {

// The arrays of a model file of kind "linear_upscaler", by their names there, flattened.
struct LinearUpscalerArrays {
    std::vector<std::int64_t> grid;     // space axes x 4: coarse points, fine points, periodic, cell-centred
    std::vector<std::int32_t> sources;  // components x coarse points: the point to read, a fluid one for a solid one
    std::vector<std::uint8_t> solid;    // components x fine points
    std::vector<double> scale, centre;  // these and the rest as in CorrectionArrays
    std::vector<std::int32_t> taps, groups;
    std::vector<float> weights, encoder, local;
    bool keeps_coarse = false;
};

// Immutable once built, so threads may share one if each has its own workspace.
class LinearUpscaler {
public:
    static constexpr Index kMostComponents = 64;

    // Throws std::invalid_argument unless the arrays fit together.
    explicit LinearUpscaler(LinearUpscalerArrays arrays);

    int dims() const { return dims_; }
    Index components() const { return correction_.components(); }
    // Axes that the grid lacks come last, and have one point.
    const Point& coarse_shape() const { return correction_.arrays().coarse; }
    const Point& fine_shape() const { return correction_.arrays().fine; }
    bool has_cells() const { return correction_.arrays().centering == Centering::cell; }

    // The number of Real values that `apply` needs as its workspace.
    Index workspace_size() const;

    // Takes one view a component, and does not allocate. The model's solid points are not read, and come out as NaN.
    // Returns false, with `fine` untouched, if another coarse value is not finite.
    template <class Real>
    bool apply(const FieldView<const Real>* coarse, const FieldView<Real>* fine, Real* workspace) const;

private:
    int dims_;
    Correction correction_;
    std::vector<Point> sources_;
    std::vector<std::uint8_t> solid_;
    std::vector<std::pair<Index, Point>> solid_points_;  // component and place
    std::optional<CellDivision> division_;               // if cells keep their means
    Resampler splines_;
};

}  // namespace pyrecon
