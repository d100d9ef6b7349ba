#include "library/basis_plan.hpp"
#include "python/binding.hpp"

namespace pyrecon::python {
namespace {

using library::BasisPlan;

template <class Real>
std::shared_ptr<Basis> make_basis(Dense<Real> modes, Dense<double> variances, Dense<double> noise, Dense<double> mean,
                                  Dense<double> residual, double coupling, Dense<std::int32_t> offsets,
                                  Dense<double> correlations) {
    const Index rank = variances.size(), components = noise.size(), taps = offsets.size() / 3;
    const Point shape{mean.shape(1), mean.shape(2), mean.shape(3)};
    require_shape(modes, {rank, components, shape[0], shape[1], shape[2]}, "modes");
    require_shape(mean, {components, shape[0], shape[1], shape[2]}, "mean");
    require_shape(residual, {components, shape[0], shape[1], shape[2]}, "residual");
    require_shape(offsets, {taps, 3}, "offsets");
    require_shape(correlations, {components, taps + 1, taps + 1}, "correlations");
    py::gil_scoped_release release;
    return std::make_shared<Basis>(BasisArrays{components, rank, shape, modes.data(), variances.data(), noise.data(),
                                               mean.data(), residual.data(), coupling,
                                               {taps, offsets.data(), correlations.data()}});
}

std::unique_ptr<BasisPlan> make_plan(std::shared_ptr<Basis> basis, int threads, int vector_bytes) {
    const library::FieldGrid grid({static_cast<int>(basis->components), 1, {basis->points}, {}});
    return std::make_unique<BasisPlan>(basis, grid, threads, vector_bytes);
}

// The snapshots of a (time, component, point) array, as the C API takes them.
class Snapshots {
public:
    Snapshots(const py::array* array, Index times, const library::FieldGrid& grid, int type) {
        if (!array) return;
        require_shape(*array, {times, grid.components(), grid.points()}, "a series");
        if (grid.points() > 1 && array->strides(2) != array->itemsize())
            throw py::value_error("points must be contiguous");
        char* data = static_cast<char*>(const_cast<void*>(array->data()));
        for (Index t = 0; t < times; ++t)
            for (Index c = 0; c < grid.components(); ++c)
                arrays_.push_back({data + t * array->strides(0) + c * array->strides(1), type, {}});
        components_ = grid.components();
    }

    const pyrecon_array* at(Index time) const { return components_ ? &arrays_[time * components_] : nullptr; }

private:
    std::vector<pyrecon_array> arrays_;
    Index components_ = 0;
};

// Repairs `values` in place. Returns a row per snapshot: measured, filled, misfit, surprise, reused.
template <class Real>
Dense<double> repair(BasisPlan& plan, Dense<Real> values, std::optional<Strided<bool>> solid,
                     std::optional<Dense<Real>> std, std::optional<Dense<Real>> denoised) {
    const Index times = values.shape(0);
    constexpr int kType = sizeof(Real) == 4 ? PYRECON_FLOAT : PYRECON_DOUBLE;
    const library::FieldGrid& grid = plan.output();
    const Snapshots fields(&values, times, grid, kType), masks(solid ? &*solid : nullptr, times, grid, PYRECON_BYTE),
        spreads(std ? &*std : nullptr, times, grid, kType), models(denoised ? &*denoised : nullptr, times, grid, kType);
    Dense<double> reports({times, Index{5}});
    double* row = reports.mutable_data();
    {
        py::gil_scoped_release release;
        for (Index t = 0; t < times; ++t) {
            const pyrecon_report report = plan.run(
                {grid.components(), fields.at(t), fields.at(t), nullptr, masks.at(t), spreads.at(t), models.at(t)});
            for (const double entry : {1.0 * report.measured, 1.0 * report.filled, report.misfit, report.surprise,
                                       1.0 * report.reused})
                *row++ = entry;
        }
    }
    return reports;
}

template <class Real>
void bind(py::class_<Basis, std::shared_ptr<Basis>>& basis, py::class_<BasisPlan>& plan) {
    basis.def(py::init(&make_basis<Real>), "modes"_a.noconvert(), "variances"_a, "noise"_a, "mean"_a, "residual"_a,
              "coupling"_a, "offsets"_a, "correlations"_a);
    plan.def("repair", &repair<Real>, "values"_a.noconvert(), "solid"_a, "std"_a.noconvert(), "denoised"_a.noconvert());
}

}  // namespace

void bind_models(py::module_& module) {
    py::register_local_exception<library::Failure>(module, "Failure", PyExc_ValueError);
    py::class_<Basis, std::shared_ptr<Basis>> basis(module, "Basis");
    py::class_<BasisPlan> plan(module, "BasisPlan");
    plan.def(py::init(&make_plan), "basis"_a, "threads"_a, "vector_bytes"_a);
    bind<float>(basis, plan);
    bind<double>(basis, plan);
    module.attr("MAX_BASIS_RANK") = kMaxBasisRank;
}

}  // namespace pyrecon::python
