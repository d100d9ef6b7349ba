#include "kernels/local_model.hpp"

#include "python/binding.hpp"

namespace pyrecon::python {
namespace {

using Integers = Dense<std::int32_t>;

// Keeps alive the arrays that a stencil points into.
struct Stencil {
    Integers place, point_at, offset, lag, reach;
    local::Stencil view;

    Stencil(Index components, Index times, Integers place_, Integers point_at_, Integers offset_, Integers lag_, Integers reach_)
        : place(place_), point_at(point_at_), offset(offset_), lag(lag_), reach(reach_) {
        const Index pitch = (times + local::kGuard - 1) / local::kGuard * local::kGuard, depth = reach.size() - 1;
        view = {place.size(),  components, times,         pitch,      place.data(), point_at.data(),
                offset.size(), depth,      offset.data(), lag.data(), reach.data()};
        require_shape(lag, {view.taps}, "lag");
        if (components > local::kMaxComponents || view.taps > local::kMaxTaps || depth > local::kMaxDepth || depth >= times)
            throw py::value_error("the stencil is too large");
    }

    template <class Real>
    Real* field(Dense<Real>& array) const {
        require_shape(array, {view.points, view.components, view.pitch}, "a field");
        return array.mutable_data();
    }
    template <class Real>
    const Real* weights(const Dense<Real>& array) const {
        require_shape(array, {view.points, 1, view.pitch}, "weights");
        return array.data();
    }
    template <class Real>
    local::Sweep<Real> sweep(const Integers& group, const Dense<Real>& coefficients, const Dense<Real>& weighting,
                             Dense<Real>& values, Dense<Real>& innovations) const {
        require_shape(group, {view.points}, "group");
        require_shape(coefficients, {coefficients.shape(0), view.depth + 1, view.size(), view.components}, "coefficients");
        local::Sweep<Real> job{};
        job.stencil = view;
        job.filters = {group.data(), coefficients.data()};
        job.weights = weights(weighting);
        job.values = field(values);
        job.innovations = field(innovations);
        return job;
    }
};

local::Groups groups(const Integers& start, const Integers& points) { return {start.size() - 1, start.data(), points.data()}; }

template <class Real>
void whiten(const Stencil& stencil, Dense<Real> values, Integers group, Dense<Real> coefficients, Dense<Real> weights,
            Dense<Real> out, int threads, int vector_bytes) {
    const auto job = stencil.sweep(group, coefficients, weights, values, out);
    py::gil_scoped_release release;
    local::whiten(job, threads, vector_bytes);
}

template <class Real>
Index relax(const Stencil& stencil, Dense<Real> values, Integers group, Dense<Real> coefficients, Dense<Real> weights,
            Dense<bool> has_gaps, Dense<Real> scale, Dense<Real> direction, Dense<Real> residual, Dense<Real> innovations,
            Index steps, double tolerance, int threads, int vector_bytes) {
    auto job = stencil.sweep(group, coefficients, weights, values, innovations);
    require_shape(has_gaps, {job.stencil.points}, "has_gaps");
    std::vector<Real> early(job.stencil.points * job.stencil.depth * job.stencil.components);
    job.has_gaps = has_gaps.data();
    job.scale = stencil.field(scale);
    job.direction = stencil.field(direction);
    job.residual = stencil.field(residual);
    job.early = early.data();
    py::gil_scoped_release release;
    return local::relax(job, steps, tolerance, threads, vector_bytes);
}

template <class Real>
py::tuple pool(const Stencil& stencil, Dense<Real> values, Dense<Real> weights, Integers start, Integers points,
               Index stride, int threads, int vector_bytes) {
    const auto members = groups(start, points);
    Dense<Real> grams({members.count, stencil.view.size(), stencil.view.size()});
    Dense<double> totals(members.count);
    const Real *const data = stencil.field(values), *const weighting = stencil.weights(weights);
    Real* const gram_data = grams.mutable_data();
    double* const total_data = totals.mutable_data();
    {
        py::gil_scoped_release release;
        local::pool(stencil.view, data, weighting, members, stride, gram_data, total_data, threads, vector_bytes);
    }
    return py::make_tuple(grams, totals);
}

template <class Real>
Dense<Real> fit(const Stencil& stencil, Dense<Real> values, Dense<Real> weights, Integers start, Integers points,
                Index stride, Dense<Real> priors, Integers prior, double prior_weight, double ridge, int threads,
                int vector_bytes) {
    const auto members = groups(start, points);
    const local::Stencil& view = stencil.view;
    require_shape(priors, {priors.shape(0), view.size(), view.size()}, "priors");
    require_shape(prior, {members.count}, "prior");
    const local::Evidence<Real> evidence{stencil.field(values), stencil.weights(weights), stride, priors.data(),
                                         prior.data(),          prior_weight,             ridge};
    Dense<Real> coefficients({members.count, view.depth + 1, view.size(), view.components});
    Real* const data = coefficients.mutable_data();
    {
        py::gil_scoped_release release;
        local::fit(view, members, evidence, data, threads, vector_bytes);
    }
    return coefficients;
}

}  // namespace

void bind_local_model(py::module_& module) {
    py::class_<Stencil>(module, "Stencil")
        .def(py::init<Index, Index, Integers, Integers, Integers, Integers, Integers>())
        .def("whiten", &whiten<float>).def("whiten", &whiten<double>)
        .def("relax", &relax<float>).def("relax", &relax<double>)
        .def("pool", &pool<float>).def("pool", &pool<double>)
        .def("fit", &fit<float>).def("fit", &fit<double>);
}

}  // namespace pyrecon::python
