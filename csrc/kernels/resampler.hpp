// Linear and cubic-spline upscaling of one component.
#pragma once

#include <array>
#include <vector>

#include "kernels/grid.hpp"

namespace pyrecon {

// One component in the caller's memory. Strides count values; those of axes that the grid lacks are not used.
template <class Real>
struct FieldView {
    Real* data;
    Point strides;
    Index time_stride = 0;  // between the snapshots of a batch

    Real& at(const Point& p, Index time = 0) const {
        return data[p[0] * strides[0] + p[1] * strides[1] + p[2] * strides[2] + time * time_stride];
    }
};

// Points are spread evenly over the coarse intervals, and the first and last stay in place (a periodic axis has one
// more interval). Cells divide the coarse cells evenly, and keep their means.
struct AxisRefinement {
    std::vector<double> coarse;  // strictly increasing points, or cell centres
    Index fine_count;
    double period = 0;  // the distance after which the axis repeats, or 0
};

enum class Centering { node, cell };
enum class Order { linear = 1, cubic = 3 };

// Immutable once built, so threads may share one if each has its own workspace.
class Resampler {
public:
    // One to three axes. Throws std::invalid_argument.
    Resampler(const std::vector<AxisRefinement>& axes, Order order, Centering centering);

    // The number of Real values that `apply` needs as its workspace.
    Index workspace_size(Index batch = 1) const;

    // Upscales `batch` snapshots, without allocating. `coarse` must have no NaN, and may overlap `fine`.
    template <class Real>
    void apply(FieldView<const Real> coarse, FieldView<Real> fine, Real* workspace, Index batch = 1) const;

    // With y the coarse values and m the spline's moments, a piece adds to its fine value
    // share * y[left] + slope * (y[right] - y[left]) + bend_left * m[left] + bend_right * m[right_knot].
    struct Piece {
        Index left, right, right_knot;
        double share, slope, bend_left, bend_right;
        bool is_copy, is_last;
    };
    // A row of the factorised system for the moments.
    struct Knot {
        Index before, at, after;
        double behind, ahead, lower, upper, wrap;
    };
    struct Line {
        Index coarse_count, fine_count;
        std::vector<Piece> pieces;
        std::vector<Knot> knots;  // none if no piece bends
        double wrap_first = 0, wrap_last = 0;
    };

private:
    std::vector<Line> lines_;
};

}  // namespace pyrecon
