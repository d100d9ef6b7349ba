#include "kernels/linear_upscaler.hpp"

#include <limits>
#include <numeric>
#include <stdexcept>

namespace pyrecon {
namespace {

constexpr std::size_t kGridFields = 4;

Correction take_correction(LinearUpscalerArrays& a) {
    if (a.grid.empty() || a.grid.size() % kGridFields || a.grid.size() > 3 * kGridFields)
        throw std::invalid_argument("the grid is invalid");
    CorrectionArrays parts{{1, 1, 1}, {1, 1, 1}, {}, a.grid[3] ? Centering::cell : Centering::node,
                           std::move(a.scale), std::move(a.centre), std::move(a.taps), std::move(a.groups),
                           std::move(a.weights), std::move(a.encoder), std::move(a.local)};
    double fine_values = parts.scale.size();
    for (std::size_t axis = 0; axis < a.grid.size() / kGridFields; ++axis) {
        parts.coarse[axis] = a.grid[axis * kGridFields];
        fine_values *= parts.fine[axis] = a.grid[axis * kGridFields + 1];
        parts.periodic[axis] = a.grid[axis * kGridFields + 2];
    }
    if (fine_values != a.solid.size() || a.sources.size() != parts.centre.size())
        throw std::invalid_argument("the arrays do not match the grid");
    return Correction(std::move(parts));
}

// Models count distance in grid steps.
std::vector<AxisRefinement> axes_of(const CorrectionArrays& a, int dims) {
    std::vector<AxisRefinement> axes;
    for (int axis = 0; axis < dims; ++axis) {
        axes.push_back({std::vector<double>(a.coarse[axis]), a.fine[axis], a.periodic[axis] ? 1.0 * a.coarse[axis] : 0});
        std::iota(axes.back().coarse.begin(), axes.back().coarse.end(), 0.0);
    }
    return axes;
}

Point place(Index flat, const Point& n) { return {flat / (n[1] * n[2]) % n[0], flat / n[2] % n[1], flat % n[2]}; }

// None unless every cell has a whole number of parts.
std::optional<CellDivision> division_of(const Point& coarse, const Point& fine) {
    CellDivision division{coarse, {}};
    for (int axis = 0; axis < 3; ++axis) {
        if (fine[axis] % coarse[axis]) return std::nullopt;
        division.parts[axis] = fine[axis] / coarse[axis];
    }
    return division;
}

}  // namespace

LinearUpscaler::LinearUpscaler(LinearUpscalerArrays arrays)
    : dims_(arrays.grid.size() / kGridFields),
      correction_(take_correction(arrays)),
      splines_(axes_of(correction_.arrays(), dims_), Order::cubic, correction_.arrays().centering) {
    if (correction_.uses_other_snapshots()) throw std::invalid_argument("the model reads neighbouring snapshots");
    if (components() > kMostComponents) throw std::invalid_argument("the model has too many components");
    for (const Index source : arrays.sources) {
        if (source < 0 || source >= correction_.cells()) throw std::invalid_argument("a source is outside the grid");
        sources_.push_back(place(source, coarse_shape()));
    }
    solid_ = std::move(arrays.solid);
    const Index values = solid_.size(), points = values / components();
    for (Index i = 0; i < values; ++i)
        if (solid_[i]) solid_points_.emplace_back(i / points, place(i, fine_shape()));
    if (arrays.keeps_coarse && has_cells()) division_ = division_of(coarse_shape(), fine_shape());
}

Index LinearUpscaler::workspace_size() const {
    return sources_.size() + std::max(splines_.workspace_size(), correction_.workspace_size());
}

template <class Real>
bool LinearUpscaler::apply(const FieldView<const Real>* coarse, const FieldView<Real>* fine, Real* workspace) const {
    const Point &n = coarse_shape(), &m = fine_shape();
    const Index cells = correction_.cells();
    FieldView<const Real> extended[kMostComponents];
    for (Index c = 0; c < components(); ++c) {
        extended[c] = {workspace + c * cells, {n[1] * n[2], n[2], 1}};
        for (Index i = c * cells; i < (c + 1) * cells; ++i) {
            workspace[i] = coarse[c].at(sources_[i]);
            if (!std::isfinite(workspace[i])) return false;
        }
    }
    Real* scratch = workspace + sources_.size();
    for (Index c = 0; c < components(); ++c) splines_.apply(extended[c], fine[c], scratch);
    correction_.add(extended, fine, scratch);
    for (Index c = 0; division_ && c < components(); ++c)
        keep_means(*division_, extended[c], {&solid_[c * m[0] * m[1] * m[2]], {m[1] * m[2], m[2], 1}}, fine[c]);
    for (const auto& [c, at] : solid_points_) fine[c].at(at) = std::numeric_limits<Real>::quiet_NaN();
    return true;
}

template bool LinearUpscaler::apply(const FieldView<const float>*, const FieldView<float>*, float*) const;
template bool LinearUpscaler::apply(const FieldView<const double>*, const FieldView<double>*, double*) const;

}  // namespace pyrecon
