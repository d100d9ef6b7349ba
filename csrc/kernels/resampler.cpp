#include "kernels/resampler.hpp"

#include <stdexcept>
#include <type_traits>

#include "kernels/spline_line.hpp"

namespace pyrecon {
namespace {

using Line = Resampler::Line;
using One = std::integral_constant<Index, 1>;
// A single snapshot has no batch to vectorise over, so this many of its rows stand in for one.
using Rows = std::integral_constant<Index, 8>;

// The moments of `width` splines at once. `m` has one spare row.
template <class Real, class Width>
void solve_moments(const Line& line, const Real* __restrict y, Real* __restrict m, Width width) {
    const Index count = line.knots.size();
    for (Index k = 0; k < count; ++k) {
        const auto& knot = line.knots[k];
        const Real *before = y + knot.before * width, *at = y + knot.at * width, *after = y + knot.after * width;
        const Real behind = knot.behind, ahead = knot.ahead, lower = knot.lower;
        Real* row = m + k * width;
        for (Index i = 0; i < width; ++i) {
            const Real load = behind * (at[i] - before[i]) + ahead * (after[i] - at[i]);
            row[i] = k > 0 ? load - lower * row[i - width] : load;
        }
    }
    for (Index k = count - 2; k >= 0; --k) {
        const Real upper = line.knots[k].upper;
        for (Index i = k * width; i < (k + 1) * width; ++i) m[i] -= upper * m[i + width];
    }
    if (line.wrap_first == 0) return;
    Real* excess = m + count * width;
    for (Index i = 0; i < width; ++i) excess[i] = line.wrap_first * m[i] + line.wrap_last * excess[i - width];
    for (Index k = 0; k < count; ++k) {
        const Real wrap = line.knots[k].wrap;
        for (Index i = 0; i < width; ++i) m[k * width + i] -= wrap * excess[i];
    }
}

// Writes one fine row, and returns the first piece of the next.
template <class Real, class Width, class Step>
[[gnu::always_inline]] inline const Resampler::Piece* evaluate(const Resampler::Piece* piece, const Real* y, const Real* m,
                                                               Real* __restrict out, Width width, Step step) {
    for (bool adds = false;; adds = true, ++piece) {
        const Real *left = y + piece->left * width, *right = y + piece->right * width;
        const Real share = piece->share, slope = piece->slope;
        if (piece->is_copy) {
            for (Index i = 0; i < width; ++i) out[i * step] = left[i];
        } else if (!m) {
            for (Index i = 0; i < width; ++i) out[i * step] = left[i] + slope * (right[i] - left[i]);
        } else {
            const Real *m_left = m + piece->left * width, *m_right = m + piece->right_knot * width;
            const Real bend_left = piece->bend_left, bend_right = piece->bend_right;
            for (Index i = 0; i < width; ++i) {
                const Real rest = slope * (right[i] - left[i]) + bend_left * m_left[i] + bend_right * m_right[i];
                out[i * step] = (adds ? out[i * step] + rest : rest) + share * left[i];
            }
        }
        if (piece->is_last) return piece + 1;
    }
}

template <class Real, class Width, class Step>
void refine_last(const Line& line, const Real* y, Real* m, Real* out, Index stride, Width batch, Step step) {
    if (line.knots.empty()) m = nullptr;
    else solve_moments(line, y, m, batch);
    const auto* piece = line.pieces.data();
    for (Index j = 0; j < line.fine_count; ++j) piece = evaluate(piece, y, m, out + j * stride, batch, step);
}

// Makes one fine slab of the first axis at a time and refines it along the others while it is in the cache, so the
// output is written once, in order. `y` holds `size` values, and the workspace follows it.
template <class Real>
void refine(const Line* line, const Line* end, Real* y, Index size, Real* out, const Index* strides, Index time_stride) {
    const Index width = size / line->coarse_count;
    Real* m = y + size;
    if (line + 1 == end) {
        if (width == 1) refine_last(*line, y, m, out, *strides, One{}, One{});
        else if (time_stride == 1) refine_last(*line, y, m, out, *strides, width, One{});
        else refine_last(*line, y, m, out, *strides, width, time_stride);
        return;
    }
    Real* slab = m + size + 2 * width;
    if (line->knots.empty()) m = nullptr;
    else solve_moments(*line, y, m, width);
    const auto* piece = line->pieces.data();
    Index j = 0;
    if (line + 2 == end && width == line[1].coarse_count)
        for (; j + Rows{} <= line->fine_count; j += Rows{}) {
            for (Index row = 0; row < Rows{}; ++row) piece = evaluate(piece, y, m, slab + row, width, Rows{});
            refine_last(line[1], slab, slab + width * Rows{}, out + j * *strides, strides[1], Rows{}, *strides);
        }
    for (; j < line->fine_count; ++j) {
        piece = evaluate(piece, y, m, slab, width, One{});
        refine(line + 1, end, slab, width, out + j * *strides, strides + 1, time_stride);
    }
}

template <class Real>
Real* gather(const Line* line, const Line* end, const Real* from, const Index* strides, Index time_stride, Index batch,
             Real* to) {
    const Index count = line->coarse_count, stride = *strides;
    if (line + 1 < end) {
        for (Index i = 0; i < count; ++i) to = gather(line + 1, end, from + i * stride, strides + 1, time_stride, batch, to);
    } else if (batch == 1) {
        for (Index i = 0; i < count; ++i) *to++ = from[i * stride];
    } else {
        for (Index i = 0; i < count; ++i)
            for (Index t = 0; t < batch; ++t) *to++ = from[i * stride + t * time_stride];
    }
    return to;
}

}  // namespace

Resampler::Resampler(const std::vector<AxisRefinement>& axes, Order order, Centering centering) {
    if (axes.empty() || axes.size() > 3) throw std::invalid_argument("a grid has one to three axes");
    for (const auto& axis : axes) lines_.push_back(plan_line(axis, order, centering));
}

Index Resampler::workspace_size(Index batch) const {
    Index total = 2 * (lines_.back().coarse_count + 1) * Rows{}, width = batch;
    for (auto line = lines_.rbegin(); line != lines_.rend(); ++line) {
        total += 2 * (line->coarse_count + 1) * width;
        width *= line->coarse_count;
    }
    return total;
}

template <class Real>
void Resampler::apply(FieldView<const Real> coarse, FieldView<Real> fine, Real* workspace, Index batch) const {
    const Line *first = lines_.data(), *end = first + lines_.size();
    const Real* filled = gather(first, end, coarse.data, coarse.strides.data(), coarse.time_stride, batch, workspace);
    refine(first, end, workspace, filled - workspace, fine.data, fine.strides.data(), fine.time_stride);
}

template void Resampler::apply(FieldView<const float>, FieldView<float>, float*, Index) const;
template void Resampler::apply(FieldView<const double>, FieldView<double>, double*, Index) const;

}  // namespace pyrecon
