#include "kernels/basis_passes.hpp"

#include "kernels/point_state.hpp"
#include "vector/simd.hpp"

namespace pyrecon {
namespace {

// The side of a register tile: AVX-512 has 32 registers, the others 16.
constexpr int kTile = PYRECON_VECTOR_BYTES == 64 ? 5 : 3;
static_assert(kTile - 1 <= kSpareModes);

Index block_size(const BasisStretch& part, Index first) {
    return part.count - first < kBasisBlock ? part.count - first : kBasisBlock;
}

template <class Stored, class Real>
struct Passes {
    using S = Simd<Real>;
    using Vector = typename S::Vector;
    using Integers = typename S::Integers;
    static constexpr Index kCount = S::kCount, kStrips = kBasisBlock / kCount;
    static constexpr int kColumns = kTile - 1;  // vectors of gaps whose leverage is found together

    static Vector load(const Stored* from) {
        typedef Stored Narrow __attribute__((vector_size(kCount * sizeof(Stored))));
        Narrow narrow;
        __builtin_memcpy(&narrow, from, sizeof narrow);
        return __builtin_convertvector(narrow, Vector);
    }

    static Vector permute(Vector vector, Integers order) {
#ifdef __clang__
        Vector permuted;
        for (Index lane = 0; lane < kCount; ++lane) permuted[lane] = vector[order[lane]];
        return permuted;
#else
        return __builtin_shuffle(vector, order);
#endif
    }

    static const Stored* block_at(const BasisStretch& part, Index first) {
        return static_cast<const Stored*>(part.modes) + first * part.rank;
    }

    static void classify(const BasisStretch part, const double* __restrict values, const std::uint8_t* __restrict solid,
                         StretchSums& sums) {
        std::uint8_t* __restrict state = part.state;
        for (Index first = 0; first < part.count; first += 1 << 12) {
            const Index last = part.count - first < 1 << 12 ? part.count : first + (1 << 12);
            std::uint16_t measured = 0, gaps = 0, edges = 0;
            std::uint8_t changed = 0;
            for (Index i = first; i < last; ++i) {
                const bool fluid = (part.mean[i] == part.mean[i]) & (solid[i] == 0), known = values[i] == values[i];
                const std::uint8_t now = fluid ? std::uint8_t{known} : std::uint8_t{kSolid};
                changed |= now ^ state[i];
                state[i] = now;
            }
            for (Index i = first; i < last; ++i) measured += state[i] == kMeasured, gaps += state[i] == kGap;
            for (Index i = first ? first : 1; i < last; ++i) edges += state[i] + state[i - 1] == kGap + kMeasured;
            sums.measured += measured, sums.gaps += gaps, sums.edges += edges, sums.mask_changed |= changed != 0;
        }
    }

    // r at the measured values of a block, and zero elsewhere.
    [[gnu::always_inline]] static void departures(const BasisStretch& part, const double* values, Index first,
                                                  Real* __restrict block) {
        const Index size = block_size(part, first);
        const double unit = 1 / part.noise;
        for (Index i = 0; i < size; ++i) {
            const Real departure = static_cast<Real>((values[first + i] - part.mean[first + i]) * unit);
            block[i] = part.state[first + i] == kMeasured ? departure : 0;
        }
        for (Index i = size; i < kBasisBlock; ++i) block[i] = 0;
    }

    static void project(const BasisStretch part, const double* values, const std::uint8_t* solid, void* scratch,
                        double* projection, StretchSums& sums) {
        sums = {};
        classify(part, values, solid, sums);
        Vector* totals = static_cast<Vector*>(scratch);
        for (Index mode = 0; mode < part.rank; ++mode) totals[mode] = Vector{};
        Vector squares{};
        for (Index first = 0; first < part.count; first += kBasisBlock) {
            Real block[kBasisBlock];
            departures(part, values, first, block);
            Vector r[kStrips];
            for (Index strip = 0; strip < kStrips; ++strip) r[strip] = S::load(block + strip * kCount);
            for (Index strip = 0; strip < kStrips; ++strip) squares += r[strip] * r[strip];
            const Stored* modes = block_at(part, first);
            for (Index mode = 0; mode < part.rank; ++mode, modes += kBasisBlock) {
                Vector sum = r[0] * load(modes);
                for (Index strip = 1; strip < kStrips; ++strip) sum += r[strip] * load(modes + strip * kCount);
                totals[mode] += sum;
            }
        }
        for (Index mode = 0; mode < part.rank; ++mode) projection[mode] = S::sum(totals[mode]);
        sums.fluctuation = S::sum(squares);
    }

    static void expand(const BasisStretch part, const double* coefficients, void* scratch, double* values,
                       double* denoised, float* residuals, StretchSums& sums) {
        Real* weights = static_cast<Real*>(scratch);
        for (Index mode = 0; mode < part.rank; ++mode) weights[mode] = static_cast<Real>(coefficients[mode]);
        Vector squares{};
        for (Index first = 0; first < part.count; first += kBasisBlock) {
            Vector sum[kStrips] = {};
            const Stored* modes = block_at(part, first);
            for (Index mode = 0; mode < part.rank; ++mode, modes += kBasisBlock)
                for (Index strip = 0; strip < kStrips; ++strip)
                    sum[strip] += weights[mode] * load(modes + strip * kCount);
            Real model[kBasisBlock], misses[kBasisBlock];
            for (Index strip = 0; strip < kStrips; ++strip) S::store(model + strip * kCount, sum[strip]);
            departures(part, values, first, misses);
            const Index size = block_size(part, first);
            const std::uint8_t* __restrict state = part.state + first;
            const double* __restrict mean = part.mean + first;
            double* __restrict stored = values + first;
            for (Index i = 0; i < size; ++i) {
                const double value = mean[i] + part.noise * model[i], old = stored[i];
                const Real miss = misses[i] - model[i];
                misses[i] = state[i] == kMeasured ? miss : 0;
                stored[i] = state[i] == kGap ? value : old;
            }
            for (Index i = 0; i < kBasisBlock; i += kCount) squares += S::load(misses + i) * S::load(misses + i);
            for (Index i = 0; i < size; ++i) residuals[first + i] = static_cast<float>(misses[i]);
            if (denoised)
                for (Index i = 0; i < size; ++i)
                    denoised[first + i] = state[i] == kSolid ? stored[i] : mean[i] + part.noise * model[i];
        }
        sums.residual = S::sum(squares);
    }

    // Packs the rows whose state is `wanted` side by side as panel[mode][row], and calls use(rows, their places) whenever
    // the panel is full. Zeros follow the last row and the last mode.
    template <class Wanted, class Use>
    static void for_each_panel(const BasisStretch& part, Wanted wanted, Real* panel, Use use) {
        __builtin_memset(panel + part.rank * kPanelPitch, 0, kSpareModes * kPanelPitch * sizeof(Real));
        Index places[kPanelPitch], rows = 0;
        for (Index first = 0; first < part.count; first += kBasisBlock) {
            const Index size = block_size(part, first);
            for (Index start = 0; start < size; start += kCount) {
                Integers order{};
                Index found = 0;
                for (Index lane = 0; lane < kCount && start + lane < size; ++lane) {
                    order[found] = lane;
                    places[rows + found] = first + start + lane;
                    found += wanted(part.state[first + start + lane]);
                }
                if (found == 0) continue;
                const Stored* modes = block_at(part, first) + start;
                // The hardware does not foresee this strided walk, so the next block is fetched meanwhile, in order.
                const Index rank = part.rank;
                const Stored* ahead = block_at(part, first + size < part.count ? first + size : first) + start * rank;
                for (Index mode = 0; mode < rank; ++mode) {
                    __builtin_prefetch(ahead + mode * kCount);
                    S::store(panel + mode * kPanelPitch + rows, permute(load(modes + mode * kBasisBlock), order));
                }
                rows += found;
            }
            if (rows == 0 || (rows <= kPanelValues - kBasisBlock && first + size < part.count)) continue;
            for (Index mode = 0; mode < part.rank; ++mode)
                for (int column = 0; column < kColumns; ++column)
                    S::store(panel + mode * kPanelPitch + rows + column * kCount, Vector{});
            use(rows, places);
            rows = 0;
        }
    }

    static Real add_lanes(Vector vector) {
#pragma GCC unroll 4
        for (Index half = kCount / 2; half > 0; half /= 2) {
            Integers partner;
            for (Index lane = 0; lane < kCount; ++lane) partner[lane] = lane ^ half;
            vector += permute(vector, partner);
        }
        return vector[0];
    }

    static void gram_tile(const Real* left, const Real* right, Index rows, Real (&products)[kTile][kTile]) {
        Vector tile[kTile][kTile] = {};
        for (Index row = 0; row < rows; row += kCount) {
            Vector held[kTile];
#pragma GCC unroll 5
            for (int i = 0; i < kTile; ++i) held[i] = S::load(left + i * kPanelPitch + row);
#pragma GCC unroll 5
            for (int j = 0; j < kTile; ++j) {
                const Vector other = S::load(right + j * kPanelPitch + row);
#pragma GCC unroll 5
                for (int i = 0; i < kTile; ++i) tile[i][j] += held[i] * other;
            }
        }
#pragma GCC unroll 25
        for (int n = 0; n < kTile * kTile; ++n) products[n / kTile][n % kTile] = add_lanes(tile[n / kTile][n % kTile]);
    }

    static void gram(const BasisStretch part, bool of_measured, void* scratch, double* gram) {
        Real* panel = static_cast<Real*>(scratch);
        const Index rank = part.rank;
        __builtin_memset(gram, 0, rank * rank * sizeof(double));
        auto wanted = [=](std::uint8_t state) { return (state == kMeasured) == of_measured; };
        for_each_panel(part, wanted, panel, [&](Index rows, const Index*) {
            for (Index top = 0; top < rank; top += kTile)
                for (Index left = 0; left <= top; left += kTile) {
                    Real products[kTile][kTile];
                    gram_tile(panel + top * kPanelPitch, panel + left * kPanelPitch, rows, products);
                    for (Index i = top; i < top + kTile && i < rank; ++i)
                        for (Index j = left; j < left + kTile && j <= i; ++j)
                            gram[i * rank + j] += products[i - top][j - left];
                }
        });
    }

    // Adds the squares of kTile rows of T, which are `depth` long, times kColumns vectors of the panel.
    [[gnu::always_inline]] static void leverage_tile(const Real* factors, Index depth, const Real* panel,
                                                     Real* totals) {
        Vector tile[kTile][kColumns] = {};
        for (Index mode = 0; mode < depth; ++mode) {
#pragma GCC unroll 20
            for (int n = 0; n < kTile * kColumns; ++n)
                tile[n / kColumns][n % kColumns] +=
                    factors[mode * kTile + n / kColumns] * S::load(panel + mode * kPanelPitch + n % kColumns * kCount);
        }
#pragma GCC unroll 4
        for (int column = 0; column < kColumns; ++column) {
            Vector total = S::load(totals + column * kCount);
#pragma GCC unroll 5
            for (int i = 0; i < kTile; ++i) total += tile[i][column] * tile[i][column];
            S::store(totals + column * kCount, total);
        }
    }

    static void leverage(const BasisStretch part, const double* triangle, void* scratch, double* squares) {
        Real* panel = static_cast<Real*>(scratch);
        const Index rank = part.rank;
        auto is_gap = [](std::uint8_t state) { return state == kGap; };
        for_each_panel(part, is_gap, panel, [&](Index rows, const Index* places) {
            Real totals[kPanelPitch] = {}, factors[kMaxBasisRank * kTile];
            for (Index top = 0; top < rank; top += kTile) {
                const Index depth = top + kTile < rank ? top + kTile : rank;
                for (Index mode = 0; mode < depth; ++mode)
                    for (int i = 0; i < kTile; ++i)
                        factors[mode * kTile + i] = static_cast<Real>(triangle[(top + i) * rank + mode]);
                for (Index row = 0; row < rows; row += kColumns * kCount)
                    leverage_tile(factors, depth, panel + row, totals + row);
            }
            for (Index row = 0; row < rows; ++row) squares[places[row]] = totals[row];
        });
    }
};

void krige(const BasisStretch part, const Index* jumps, const float* weights, const float* residuals,
           double* __restrict values) {
    for (Index first = 0; first < part.count; first += kBasisBlock) {
        using S = Simd<float>;
        S::Vector sums[kBasisBlock / S::kCount] = {};
        for (int tap = 0; tap < kKrigingTaps; ++tap, weights += kBasisBlock)
            for (Index i = 0; i < kBasisBlock; i += S::kCount)
                sums[i / S::kCount] += S::load(weights + i) * S::load(residuals + first + jumps[tap] + i);
        float predicted[kBasisBlock];
        __builtin_memcpy(predicted, sums, sizeof sums);
        for (Index i = 0, size = block_size(part, first); i < size; ++i) {
            const double old = values[first + i], corrected = old + part.noise * predicted[i];
            values[first + i] = part.state[first + i] == kGap ? corrected : old;
        }
    }
}

}  // namespace

template <int VectorBytes, class Stored, class Real>
BasisPasses basis_passes() {
    using P = Passes<Stored, Real>;
    return {P::project, P::gram, P::expand, krige, P::leverage};
}

template BasisPasses basis_passes<PYRECON_VECTOR_BYTES, float, float>();
template BasisPasses basis_passes<PYRECON_VECTOR_BYTES, float, double>();
template BasisPasses basis_passes<PYRECON_VECTOR_BYTES, double, double>();

}  // namespace pyrecon
