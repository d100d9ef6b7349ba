#include "kernels/cell_means.hpp"
#include "kernels/correction.hpp"
#include "kernels/resampler.hpp"
#include "python/binding.hpp"

namespace pyrecon::python {
namespace {

// Of an array whose last axes are up to three of space and then time.
template <class Real>
FieldView<Real> view_of(Real* data, const py::array& array, int first_axis) {
    const Index item = sizeof(Real);
    FieldView<Real> view{data, {}, array.strides(array.ndim() - 1) / item};
    for (int axis = first_axis; axis < array.ndim() - 1; ++axis) view.strides[axis - first_axis] = array.strides(axis) / item;
    return view;
}

// Both arrays are (*space, time).
template <class Real>
void resample(Strided<Real> coarse, Strided<Real> fine, const std::vector<std::vector<double>>& coordinates,
              const std::vector<double>& periods, bool cubic, bool cells) {
    const Index dims = coordinates.size();
    if (coarse.ndim() != dims + 1 || fine.ndim() != dims + 1 || coarse.shape(dims) != fine.shape(dims))
        throw py::value_error("the arrays do not match");
    std::vector<AxisRefinement> axes;
    for (Index axis = 0; axis < dims; ++axis) {
        if (coarse.shape(axis) != static_cast<Index>(coordinates[axis].size())) throw py::value_error("wrong coordinates");
        axes.push_back({coordinates[axis], fine.shape(axis), periods.at(axis)});
    }
    const Resampler resampler(axes, cubic ? Order::cubic : Order::linear, cells ? Centering::cell : Centering::node);
    const Index batch = coarse.shape(dims);
    Dense<Real> workspace(resampler.workspace_size(batch));
    Real* const scratch = workspace.mutable_data();
    const auto from = view_of(coarse.data(), coarse, 0);
    const auto to = view_of(fine.mutable_data(), fine, 0);
    py::gil_scoped_release release;
    resampler.apply(from, to, scratch, batch);
}

// The arrays are (x, y, z, time), and `solid` has the shape of `fine`.
template <class Real>
void keep_cell_means(Strided<Real> means, Strided<std::uint8_t> solid, Strided<Real> fine, double low, double high) {
    CellDivision division{{}, {}, low, high};
    for (int axis = 0; axis < 3; ++axis) {
        division.cells[axis] = means.shape(axis);
        division.parts[axis] = fine.shape(axis) / std::max<Index>(means.shape(axis), 1);
    }
    const Point &n = division.cells, &parts = division.parts;
    const Index batch = means.shape(3);
    require_shape(fine, {n[0] * parts[0], n[1] * parts[1], n[2] * parts[2], batch}, "fine");
    require_shape(solid, {fine.shape(0), fine.shape(1), fine.shape(2), batch}, "solid");
    const auto from = view_of(means.data(), means, 0);
    const auto inside = view_of(solid.data(), solid, 0);
    const auto to = view_of(fine.mutable_data(), fine, 0);
    py::gil_scoped_release release;
    keep_means(division, from, inside, to, batch);
}

template <class T>
std::vector<T> flattened(const Dense<T>& array) {
    return {array.data(), array.data() + array.size()};
}

Correction make_correction(Point coarse, Point fine, std::array<bool, 3> periodic, bool cells, Dense<double> scale,
                           Dense<double> centre, Dense<std::int32_t> taps, Dense<std::int32_t> groups,
                           Dense<float> weights, Dense<float> encoder, Dense<float> local) {
    return Correction({coarse, fine, periodic, cells ? Centering::cell : Centering::node, flattened(scale),
                       flattened(centre), flattened(taps), flattened(groups), flattened(weights), flattened(encoder),
                       flattened(local)});
}

// Both arrays are (component, x, y, z, time); `coarse` also has the snapshots that the taps reach.
template <class Real>
void correct(const Correction& correction, Strided<Real> coarse, Strided<Real> fine, int threads) {
    const Point &n = correction.arrays().coarse, &m = correction.arrays().fine;
    const Index components = correction.components(), batch = fine.shape(4), item = sizeof(Real);
    require_shape(coarse, {components, n[0], n[1], n[2], batch + correction.latest() - correction.earliest()}, "coarse");
    require_shape(fine, {components, m[0], m[1], m[2], batch}, "fine");
    std::vector<FieldView<const Real>> from;
    std::vector<FieldView<Real>> to;
    for (Index c = 0; c < components; ++c) {
        from.push_back(view_of(coarse.data() + (c * coarse.strides(0) - correction.earliest() * coarse.strides(4)) / item, coarse, 1));
        to.push_back(view_of(fine.mutable_data() + c * fine.strides(0) / item, fine, 1));
    }
    py::gil_scoped_release release;
    correction.add_series(from.data(), to.data(), batch, threads);
}

template <class Real>
void bind(py::module_& module, py::class_<Correction>& correction) {
    module.def("resample", &resample<Real>, "coarse"_a.noconvert(), "fine"_a.noconvert(), "coordinates"_a, "periods"_a,
               "cubic"_a, "cells"_a);
    module.def("keep_cell_means", &keep_cell_means<Real>, "means"_a.noconvert(), "solid"_a.noconvert(),
               "fine"_a.noconvert(), "low"_a, "high"_a);
    correction.def("add", &correct<Real>, "coarse"_a.noconvert(), "fine"_a.noconvert(), "threads"_a);
}

}  // namespace

void bind_upscaling(py::module_& module) {
    py::class_<Correction> correction(module, "Correction");
    correction.def(py::init(&make_correction), "coarse"_a, "fine"_a, "periodic"_a, "cells"_a, "scale"_a, "centre"_a,
                   "taps"_a, "groups"_a, "weights"_a, "encoder"_a, "local"_a);
    bind<float>(module, correction);
    bind<double>(module, correction);
}

}  // namespace pyrecon::python
