// A Gaussian model of a series in which each value is predicted from nearby earlier ones, by a filter that varies
// over the grid. With A the filters and W the weights, the series x has the precision matrix A'WA.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pyrecon::local {

using Index = std::ptrdiff_t;

constexpr Index kGuard = 16;  // readable zeros before and after every field; pitches are multiples of it too
constexpr Index kMaxComponents = 3, kMaxTaps = 256, kMaxDepth = 8;
constexpr Index kBatch = 128;  // samples whose products are summed in the data's precision

// A field is points x components x pitch, with zeros after `times`. Weights are points x pitch.
struct Stencil {
    Index points, components, times, pitch;
    const std::int32_t* place;     // of each point, in a grid with a margin
    const std::int32_t* point_at;  // for each place, or -1
    Index taps, depth;             // tap 0 is the value itself, and the rest are sorted by lag, up to `depth`
    const std::int32_t* offset;    // between places
    const std::int32_t* lag;
    const std::int32_t* reach;     // reach[t] taps have a lag of at most t

    Index row() const { return components * pitch; }
    Index size() const { return taps * components; }
};

// Snapshot t < depth lacks some lags and has a filter of its own, so a group of points has depth + 1 filters.
template <class Real>
struct Filters {
    const std::int32_t* group;  // of each point
    const Real* coefficients;   // groups x (depth + 1) x taps x input x output; zero for absent neighbours
};

// The points of group g are points[start[g]] to points[start[g + 1] - 1].
struct Groups {
    Index count;
    const std::int32_t *start, *points;
};

// One half of a step of preconditioned conjugate gradients, or its set-up.
template <class Real>
struct Sweep {
    Stencil stencil;
    Filters<Real> filters;
    const Real* weights;
    const bool* has_gaps;  // per point
    Real *values, *direction, *residual;
    Real* scale;           // 1 / diagonal of the precision at the gaps, 0 elsewhere
    Real* innovations;     // zero before `depth`: those are in `early`
    Real* early;           // points x depth x components
    Real step, momentum;
};

enum class Stage { whiten_values, whiten_direction, spread_weights, scale, first_residual, advance, turn };

// The routines that are compiled once per vector size.
template <class Real>
struct Routines {
    double (*sweep)(const Sweep<Real>&, Stage, Index first, Index last);
    // Adds the weighted products of every `stride`-th sample to the lower triangle of `gram`, whose pitch is `width`.
    // Neighbours enter as differences from tap 0, which keeps their small departures clear of rounding.
    double (*add_products)(const Stencil&, const Real* values, const Real* weights, const std::int32_t* points,
                           Index count, Index stride, Index width, Real* batch, double* gram);
    // In-place Cholesky steps for the first `count` columns of an upper triangle; false if it is not positive.
    bool (*eliminate)(double* matrix, Index size, Index width, Index count);
};
template <int VectorBytes, class Real>
Routines<Real> routines();

template <class Real>
Routines<Real> best_routines(int vector_bytes);

// Sets `innovations` to A * values, with `weights` applied.
template <class Real>
void whiten(Sweep<Real> sweep, int threads, int vector_bytes);

// Moves the gaps of `values`, which `scale` marks with non-zeros, towards their expectation. Stops when a step gains
// less than `tolerance` of all gains so far. Returns the number of steps. The result does not depend on `threads`.
template <class Real>
Index relax(Sweep<Real> sweep, Index steps, double tolerance, int threads, int vector_bytes);

// Per group, the sums of products (size x size, lower triangle, as in add_products) and of weights.
template <class Real>
void pool(const Stencil&, const Real* values, const Real* weights, Groups, Index stride, Real* grams, double* totals,
          int threads, int vector_bytes);

template <class Real>
struct Evidence {
    const Real *values, *weights;
    Index stride;               // 0 leaves a group's own samples out
    const Real* priors;         // mean products from `pool`
    const std::int32_t* prior;  // of each group
    double prior_weight, ridge;
};

// The least-squares filters of each group. Its points must have the same absent neighbours.
template <class Real>
void fit(const Stencil&, Groups, const Evidence<Real>&, Real* coefficients, int threads, int vector_bytes);

}  // namespace pyrecon::local
