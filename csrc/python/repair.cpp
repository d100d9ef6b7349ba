#include "kernels/fill_series.hpp"
#include "kernels/masked_update.hpp"
#include "kernels/vectors.hpp"
#include "python/binding.hpp"

namespace pyrecon::python {
namespace {

template <class Real>
bool fill_snapshots(Strided<Real> values, Strided<bool> solid, const std::vector<std::vector<double>>& coordinates,
                    bool nearest, Index block, int threads) {
    if (coordinates.size() > 3) throw py::value_error("at most three axes");
    const Grid grid(coordinates);
    const Index components = values.shape(0), snapshots = values.shape(2), item = sizeof(Real);
    require_shape(values, {components, grid.size(), snapshots}, "values");
    require_shape(solid, {components, grid.size(), snapshots}, "solid");
    if (snapshots > 1 && values.strides(2) != item) throw py::value_error("time must be contiguous");
    const Series<Real> series{values.mutable_data(),    components,
                              snapshots,                values.strides(0) / item,
                              values.strides(1) / item, solid.data(),
                              {solid.strides(0), solid.strides(1), solid.strides(2)}};
    py::gil_scoped_release release;
    return fill_series(series, grid, nearest ? FillRule::nearest : FillRule::linear, std::max<Index>(block, 1), threads);
}

template <class Real>
py::tuple update(Dense<Real> values, Dense<std::uint16_t> free, Dense<bool> counted, Dense<Real> spatial,
                 Dense<Real> temporal, Dense<Real> probe, Real relaxation, bool overwrite, Real unit,
                 Dense<Real> sketch, int threads, int vector_bytes) {
    const Index rows = values.shape(0), times = values.shape(1), rank = spatial.shape(1), width = probe.shape(1);
    const Index pitch = (times + kLanes - 1) / kLanes * kLanes;
    require_shape(free, {rows, pitch / kLanes}, "free");
    require_shape(counted, {rows}, "counted");
    require_shape(spatial, {rows, rank}, "spatial");
    require_shape(temporal, {rank, pitch}, "temporal");
    require_shape(probe, {pitch, std::max(width / kLanes, Index{1}) * kLanes}, "probe");
    require_shape(sketch, {rows, width}, "sketch");
    const MaskedUpdate<Real> job{rows, times, pitch, rank, width, values.mutable_data(), free.data(), counted.data(),
                                 spatial.data(), temporal.data(), probe.data(), relaxation, overwrite, unit,
                                 sketch.mutable_data()};
    Dense<double> products({width, pitch + width});
    double* const product_data = products.mutable_data();
    UpdateSums sums;
    {
        py::gil_scoped_release release;
        sums = masked_update(job, product_data, threads, vector_bytes);
    }
    return py::make_tuple(products, sums.change, sums.misfit);
}

template <class Real>
void bind(py::module_& module) {
    module.def("fill_snapshots", &fill_snapshots<Real>, "values"_a.noconvert(), "solid"_a, "coordinates"_a,
               "nearest"_a, "block"_a, "threads"_a);
    module.def("masked_update", &update<Real>, "values"_a.noconvert(), "free"_a, "counted"_a, "spatial"_a,
               "temporal"_a, "probe"_a, "relaxation"_a, "overwrite"_a, "unit"_a, "sketch"_a.noconvert(),
               "threads"_a, "vector_bytes"_a);
}

}  // namespace

void bind_repair(py::module_& module) {
    bind<float>(module);
    bind<double>(module);
    module.attr("LANES") = kLanes;
    module.attr("WIDEST_VECTORS") = widest_vectors();
}

}  // namespace pyrecon::python
