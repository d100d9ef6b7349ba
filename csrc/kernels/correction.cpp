#include "kernels/correction.hpp"

#include <memory>
#include <stdexcept>
#include <type_traits>

#include "kernels/parallel.hpp"
#include "kernels/vectors.hpp"

namespace pyrecon {
namespace {

constexpr Index kTapFields = 5, kLongestReach = 64;
constexpr Index kTasksPerThread = 8;

void require(bool holds, const char* complaint) {
    if (!holds) throw std::invalid_argument(complaint);
}

template <class Real>
auto product_kernels() {
#ifdef PYRECON_X86
    if (widest_vectors() >= 64) return std::pair{add_product<64, Real>, add_block_product<64, Real>};
    if (widest_vectors() >= 32) return std::pair{add_product<32, Real>, add_block_product<32, Real>};
#endif
    return std::pair{add_product<16, Real>, add_block_product<16, Real>};
}

std::vector<Index> multiples(Index count, Index step) {
    std::vector<Index> places(count);
    for (Index i = 0; i < count; ++i) places[i] = i * step;
    return places;
}

std::vector<Index> cell_starts(Index coarse, Index fine, bool has_last_interval) {
    const Index intervals = coarse - !has_last_interval, steps = fine - !has_last_interval;
    std::vector<Index> starts(coarse + 1, 0);
    for (Index i = 1; i < coarse; ++i) starts[i] = (i * steps + intervals - 1) / intervals;
    starts[coarse] = fine;
    return starts;
}

}  // namespace

Correction::Correction(CorrectionArrays arrays) : arrays_(std::move(arrays)) {
    const auto& a = arrays_;
    // Products are checked as doubles, which cannot overflow.
    double points = 1, fine_values = components();
    for (int axis = 0; axis < 3; ++axis) {
        require(1 <= a.coarse[axis] && a.coarse[axis] <= a.fine[axis] && a.fine[axis] <= 1 << 28, "the grid is invalid");
        points *= a.coarse[axis];
        fine_values *= a.fine[axis];
    }
    require(components() > 0 && fine_values < 1e12, "the grid is invalid");
    require(points == cells() && points * components() == a.centre.size(), "the arrays do not match the grid");
    outputs_ = components();
    for (int axis = 0; axis < 3; ++axis) {
        const auto& starts = starts_[axis] =
            cell_starts(a.coarse[axis], a.fine[axis], a.periodic[axis] || a.centering == Centering::cell);
        for (Index i = 0; i < a.coarse[axis]; ++i) slots_[axis] = std::max(slots_[axis], starts[i + 1] - starts[i]);
        outputs_ *= slots_[axis];
    }
    require(!a.taps.empty() && a.taps.size() % kTapFields == 0, "the taps are invalid");
    for (auto tap = a.taps.begin(); tap != a.taps.end(); tap += kTapFields) {
        require(0 <= tap[0] && tap[0] < components(), "a tap names no component");
        for (int field = 1; field < kTapFields; ++field)
            require(std::abs(Index{tap[field]}) <= kLongestReach, "a tap reaches too far");
        for (int axis = 0; axis < 3; ++axis) reach_[axis] = std::max(reach_[axis], std::abs(Index{tap[1 + axis]}));
        earliest_ = std::min<Index>(earliest_, tap[4]);
        latest_ = std::max<Index>(latest_, tap[4]);
        tap_points_.push_back(tap[0] * cells() + (tap[1] * a.coarse[1] + tap[2]) * a.coarse[2] + tap[3]);
    }
    for (Index axis = 2, stride = 1; axis >= 0; stride *= a.coarse[axis--])
        for (Index n = a.coarse[axis], at = -reach_[axis]; at < n + reach_[axis]; ++at)
            read_[axis].push_back(stride * (a.periodic[axis] ? (at % n + n) % n : std::clamp<Index>(at, 0, n - 1)));
    const double filter = static_cast<double>(outputs_) * tap_points_.size();
    for (const auto group : a.groups) require(group >= 0 && (group + 1.0) * filter <= a.weights.size(), "a filter is missing");
    modes_ = a.encoder.size() / a.centre.size();
    require(a.encoder.size() % a.centre.size() == 0 &&
                (a.local.empty() ? modes_ == 0 : points * outputs_ * (1 + modes_) == a.local.size()),
            "the modes do not match the grid");
}

Point Correction::place_of(Index cell) const {
    const Point& n = arrays_.coarse;
    return {cell / (n[1] * n[2]), cell / n[2] % n[1], cell % n[2]};
}

// Writes the rows of x that belong to one cell. Each has `count` snapshots from the earliest on, and then zeros.
template <class Real>
void Correction::standardise(const FieldView<const Real>* coarse, Index cell, Index count, Index pitch, Real* x) const {
    const Point at = place_of(cell);
    for (Index c = 0; c < components(); ++c) {
        const Real *from = &coarse[c].at(at, earliest_), level = arrays_.centre[c * cells() + cell];
        const Real inverse = 1 / arrays_.scale[c];
        Real* row = x + (c * cells() + cell) * pitch;
        for (Index t = 0, step = coarse[c].time_stride; t < count; ++t) row[t] = (from[t * step] - level) * inverse;
        std::fill(row + count, row + pitch, Real{0});
    }
}

// Calls visit(tap, the row of x that it reads).
template <class Visit>
void Correction::for_each_tap(const Point& cell, Visit visit) const {
    const Point& n = arrays_.coarse;
    const Index taps = tap_points_.size(), points = cells(), here = (cell[0] * n[1] + cell[1]) * n[2] + cell[2];
    bool inside = true;
    const Index* read[3];
    for (int axis = 0; axis < 3; ++axis) {
        inside &= cell[axis] >= reach_[axis] && cell[axis] + reach_[axis] < n[axis];
        read[axis] = &read_[axis][cell[axis] + reach_[axis]];
    }
    const std::int32_t* tap = arrays_.taps.data();
    for (Index i = 0; i < taps; ++i, tap += kTapFields)
        visit(i, inside ? here + tap_points_[i] : tap[0] * points + read[0][tap[1]] + read[1][tap[2]] + read[2][tap[3]]);
}

// Adds a cell's outputs, which are `pitch` apart, to `count` snapshots of its fine points.
template <class Real, class Count>
void Correction::spread(const Real* sums, Index pitch, const Point& cell, const FieldView<Real>* fine, Index start,
                        Count count) const {
    Point from, owned;
    for (int axis = 0; axis < 3; ++axis) {
        from[axis] = starts_[axis][cell[axis]];
        owned[axis] = starts_[axis][cell[axis] + 1] - from[axis];
    }
    for (Index c = 0; c < components(); ++c) {
        const FieldView<Real> view = fine[c];
        const Real scale = arrays_.scale[c];
        for (Index i = 0; i < owned[0]; ++i)
            for (Index j = 0; j < owned[1]; ++j)
                for (Index k = 0; k < owned[2]; ++k) {
                    const Real* sum = sums + (((c * slots_[0] + i) * slots_[1] + j) * slots_[2] + k) * pitch;
                    Real* to = &view.at({from[0] + i, from[1] + j, from[2] + k}, start);
                    for (Index t = 0; t < count; ++t) to[t * view.time_stride] += scale * sum[t];
                }
    }
}

// The state of one snapshot is x, and then [1, encoder * x].
template <class Real>
void Correction::encode(const FieldView<const Real>* coarse, Real* state) const {
    for (Index cell = 0; cell < cells(); ++cell) standardise(coarse, cell, 1, 1, state);
    Real* amplitudes = state + values();
    amplitudes[0] = 1;
    std::fill_n(amplitudes + 1, modes_, Real{0});
    product_kernels<Real>().first(arrays_.encoder.data(), modes_, values(), state, amplitudes + 1);
}

template <class Real>
void Correction::add_cell(const Real* state, Index cell, const FieldView<Real>* fine, Real* scratch) const {
    const auto multiply = product_kernels<Real>().first;
    const Index taps = tap_points_.size(), terms = 1 + modes_;
    const Point at = place_of(cell);
    Real *features = scratch, *sums = scratch + taps;
    for_each_tap(at, [&](Index tap, Index row) { features[tap] = state[row]; });
    std::fill_n(sums, outputs_, Real{0});
    multiply(&arrays_.weights[arrays_.groups[cell] * outputs_ * taps], outputs_, taps, features, sums);
    if (!arrays_.local.empty()) multiply(&arrays_.local[cell * outputs_ * terms], outputs_, terms, state + values(), sums);
    spread(sums, 1, at, fine, 0, std::integral_constant<Index, 1>{});
}

template <class Real>
void Correction::add(const FieldView<const Real>* coarse, const FieldView<Real>* fine, Real* workspace) const {
    encode(coarse, workspace);
    for (Index cell = 0; cell < cells(); ++cell) add_cell(workspace, cell, fine, workspace + state_size());
}

template <class Real>
void Correction::add_series(const FieldView<const Real>* coarse, const FieldView<Real>* fine, Index batch,
                            int threads) const {
    const Index tasks = std::min<Index>(cells(), kTasksPerThread * threads);
    // Each thread has its own copy of `visit`, with whatever that holds.
    auto for_each_cell = [&](auto visit) {
        parallel_for(tasks, threads, [&] {
            return [&, visit](Index task) mutable {
                for (Index cell = cells() * task / tasks; cell < cells() * (task + 1) / tasks; ++cell) visit(cell);
            };
        });
    };
    if (batch == 1 && !uses_other_snapshots()) {
        std::vector<Real> state(state_size());
        encode(coarse, state.data());
        return for_each_cell([&, scratch = std::vector<Real>(scratch_size())](Index cell) mutable {
            add_cell(state.data(), cell, fine, scratch.data());
        });
    }

    const auto multiply = product_kernels<Real>().second;
    const Index blocks = (batch + kCorrectionBlock - 1) / kCorrectionBlock, padded = blocks * kCorrectionBlock;
    const Index pitch = padded + latest_ - earliest_, taps = tap_points_.size(), terms = 1 + modes_;
    const std::unique_ptr<Real[]> x(new Real[values() * pitch]);
    for_each_cell([&](Index cell) { standardise(coarse, cell, batch + latest_ - earliest_, pitch, x.get()); });

    // [1, encoder * x], as blocks x terms x snapshots.
    std::vector<Real> amplitudes(terms * padded);
    const auto rows = multiples(modes_ ? values() : 0, pitch), term_rows = multiples(terms, kCorrectionBlock);
    parallel_for(blocks, modes_ ? threads : 1, [&] {
        return [&](Index block) {
            Real* to = std::fill_n(&amplitudes[block * terms * kCorrectionBlock], kCorrectionBlock, Real{1});
            multiply(arrays_.encoder.data(), modes_, values(), &x[block * kCorrectionBlock - earliest_], rows.data(), to);
        };
    });

    for_each_cell([&, places = std::vector<Index>(taps), sums = std::vector<Real>(outputs_ * kCorrectionBlock)](Index cell) mutable {
        const Point at = place_of(cell);
        for_each_tap(at, [&](Index tap, Index row) { places[tap] = row * pitch + arrays_.taps[tap * kTapFields + 4] - earliest_; });
        for (Index start = 0; start < batch; start += kCorrectionBlock) {
            std::fill(sums.begin(), sums.end(), Real{0});
            multiply(&arrays_.weights[arrays_.groups[cell] * outputs_ * taps], outputs_, taps, &x[start], places.data(), sums.data());
            if (!arrays_.local.empty())
                multiply(&arrays_.local[cell * outputs_ * terms], outputs_, terms, &amplitudes[start * terms], term_rows.data(), sums.data());
            spread(sums.data(), kCorrectionBlock, at, fine, start, std::min(kCorrectionBlock, batch - start));
        }
    });
}

template void Correction::add(const FieldView<const float>*, const FieldView<float>*, float*) const;
template void Correction::add(const FieldView<const double>*, const FieldView<double>*, double*) const;
template void Correction::add_series(const FieldView<const float>*, const FieldView<float>*, Index, int) const;
template void Correction::add_series(const FieldView<const double>*, const FieldView<double>*, Index, int) const;

}  // namespace pyrecon
