#include "kernels/masked_update.hpp"
#include "vector/simd.hpp"

namespace pyrecon {
namespace {

// Rows of a register tile: enough independent sums to keep both multiply-add units busy.
constexpr int kTile = 8;
static_assert(kBlockRows % kTile == 0 && kLanes % kTile == 0);

// Asks for the next block's counterparts of the rows from `first` on. A hint past the end does no harm.
template <int Rows, class Real>
void fetch_ahead(const Real* matrix, Index first, Index length) {
    const auto start = reinterpret_cast<std::uintptr_t>(matrix) + (first + kBlockRows) * length * sizeof(Real);
    for (std::size_t offset = 0; offset < Rows * length * sizeof(Real); offset += 64)
        __builtin_prefetch(reinterpret_cast<const void*>(start + offset));
}

template <class Real>
struct VectorSums {
    typename Simd<Real>::Vector change, misfit;
};

// Updates and sketches `Rows` rows. Their [Y P] goes to `relaxed`, whose rows are pitch + width long.
// No other thread touches the rows up to `last`.
template <int Rows, class Real>
[[gnu::always_inline]] inline void update_tile(const MaskedUpdate<Real>& job, Index first, Index last, Real* relaxed,
                                               VectorSums<Real>& sums) {
    using S = Simd<Real>;
    using Vector = typename S::Vector;
    const Index columns = job.pitch + job.width, words = job.pitch / kLanes;
    const Index whole = job.times / S::kCount * S::kCount, rest = job.times - whole;
    const Real scale = 1 / job.unit;
    const Vector zero{}, at_measured = zero + job.relaxation, at_free = zero + Real(!job.overwrite);
    const auto lane_bits = S::lane_bits(), written_bits = lane_bits & -int{job.overwrite};
    Real* values = job.values + first * job.times;
    const std::uint16_t* free = job.free + first * words;
    fetch_ahead<Rows>(job.spatial, first, job.rank);
    fetch_ahead<Rows>(job.sketch, first, job.width);
    Real counted[Rows];
    for (int row = 0; row < Rows; ++row) counted[row] = job.counted[first + row];

    Vector tile[Rows];
    // Lanes with a scale of zero are stored as they were.
    auto update = [&](Index t, Real* stored, Index stride, Vector scales) __attribute__((always_inline)) {
        multiply(tile, job.spatial + first * job.rank, job.rank, 1, job.temporal + t, job.pitch, job.rank);
        Vector moved{}, missed{};
#pragma GCC unroll 8
        for (int row = 0; row < Rows; ++row) {
            const int bits = free[row * words + t / kLanes] >> t % kLanes;
            const auto is_free = (lane_bits & bits) != 0;
            const Vector old = S::load(stored + row * stride), difference = (old - tile[row]) * scales;
            const Vector step = is_free ? difference * counted[row] : zero, residual = is_free ? zero : difference;
            moved += step * step;
            missed += residual * residual;
            S::store(stored + row * stride, (written_bits & bits) != 0 ? tile[row] : old);
            S::store(relaxed + row * columns + t, tile[row] * scale + (is_free ? at_free : at_measured) * difference);
        }
        sums.change += moved;
        sums.misfit += missed;
    };
    for (Index t = 0; t < whole; t += S::kCount) update(t, values + t, job.times, zero + scale);
    if (rest > 0) {
        const Vector scales = lane_bits < (1 << rest) ? zero + scale : zero;
        // A row's last vector reaches into the rows that follow, where those are ours.
        if ((last - first - Rows) * job.times >= S::kCount) {
            update(whole, values + whole, job.times, scales);
        } else {
            Real tail[Rows][S::kCount] = {};
            for (int row = 0; row < Rows; ++row)
                __builtin_memcpy(tail[row], values + row * job.times + whole, rest * sizeof(Real));
            update(whole, tail[0], S::kCount, scales);
            for (int row = 0; row < Rows; ++row)
                __builtin_memcpy(values + row * job.times + whole, tail[row], rest * sizeof(Real));
        }
    }

    // Summed in stretches, which keeps rounding small on long records.
    constexpr Index kStretch = 128;
    for (Index mode = 0; mode < job.width; mode += S::kCount) {
        Vector total[Rows] = {};
        for (Index t = 0; t < job.times; t += kStretch) {
            const Index depth = job.times - t < kStretch ? job.times - t : kStretch;
            multiply(tile, relaxed + t, columns, 1, job.probe + t * job.width + mode, job.width, depth);
            for (int row = 0; row < Rows; ++row) total[row] += tile[row];
        }
        for (int row = 0; row < Rows; ++row) {
            S::store(relaxed + row * columns + job.pitch + mode, total[row]);
            S::store(job.sketch + (first + row) * job.width + mode, total[row]);
        }
    }
}

// products += P' [Y P] for one block. The next block is fetched meanwhile, as this step reads no new memory.
template <class Real>
void accumulate(const MaskedUpdate<Real> job, const Real* relaxed, Index rows, Real* products, const Real* next,
                Index next_rows) {
    using S = Simd<Real>;
    const Index columns = job.pitch + job.width;
    constexpr Index kLine = 64 / sizeof(Real);
    const Real* const next_end = next + next_rows * job.times;
    typename S::Vector tile[kTile];
    for (Index t = 0; t < columns; t += S::kCount)
        for (Index mode = 0; mode < job.width; mode += kTile) {
            for (Index i = 0; i < kBlockRows * S::kCount / 2 && next_end - next > kLine; i += kLine, next += kLine)
                __builtin_prefetch(next, 1, 2);
            multiply(tile, relaxed + job.pitch + mode, 1, columns, relaxed + t, columns, rows);
            for (int i = 0; i < kTile; ++i) {
                Real* sum = products + (mode + i) * columns + t;
                S::store(sum, S::load(sum) + tile[i]);
            }
        }
}

}  // namespace

template <int VectorBytes, class Real>
UpdateSums masked_update_rows(const MaskedUpdate<Real> job, Index first, Index last, Real* scratch, Real* products) {
    const Index columns = job.pitch + job.width;
    auto rows_from = [&](Index start) { return last - start < kBlockRows ? last - start : kBlockRows; };
    UpdateSums sums{0, 0};
    for (Index start = first; start < last; start += kBlockRows) {
        const Index rows = rows_from(start);
        VectorSums<Real> block{};
        Index row = 0;
        for (; row + kTile <= rows; row += kTile)
            update_tile<kTile>(job, start + row, last, scratch + row * columns, block);
        for (; row < rows; ++row) update_tile<1>(job, start + row, last, scratch + row * columns, block);
        sums.change += Simd<Real>::sum(block.change);
        sums.misfit += Simd<Real>::sum(block.misfit);
        accumulate(job, scratch, rows, products, job.values + (start + rows) * job.times, rows_from(start + rows));
    }
    return sums;
}

template UpdateSums masked_update_rows<PYRECON_VECTOR_BYTES>(const MaskedUpdate<float>, Index, Index, float*, float*);
template UpdateSums masked_update_rows<PYRECON_VECTOR_BYTES>(const MaskedUpdate<double>, Index, Index, double*,
                                                             double*);

}  // namespace pyrecon
