#pragma once

#include <cstddef>
#include <cstdint>

namespace pyrecon {

// Mask words hold this many values, and padded lengths are multiples of it.
constexpr std::ptrdiff_t kLanes = 16;

// One iteration of gappy SVD in one pass over memory. With the model L = spatial * temporal, it
//   overwrites the free values of X with L,
//   sums the squared change there, and the squared misfit X - L elsewhere,
//   and sketches Y = L + relaxation * (X - L) for the next model: P = Y * probe, and P' [Y P].
// All matrices are row-major; `pitch` is `times` rounded up to kLanes, and padding holds zeros.
template <class Real>
struct MaskedUpdate {
    std::ptrdiff_t rows, times, pitch, rank, width;
    Real* values;               // X: rows x times
    const std::uint16_t* free;  // rows x pitch / kLanes, lowest bit first
    const bool* counted;        // rows whose change counts
    const Real* spatial;        // rows x rank
    const Real* temporal;       // rank x pitch
    const Real* probe;          // pitch x width, a multiple of kLanes
    Real relaxation;
    bool overwrite;             // if not, the free values stay, in Y too
    Real unit;                  // differences are divided by this, and P too, so that squares cannot overflow
    Real* sketch;               // P: rows x width
};

struct UpdateSums {
    double change, misfit;
};

// `products` receives P' [Y P] / unit, width x (pitch + width). The result does not depend on `threads`.
template <class Real>
UpdateSums masked_update(const MaskedUpdate<Real>& job, double* products, int threads, int vector_bytes);

// The rows handled together; `scratch` holds kBlockRows x (pitch + width) values.
constexpr std::ptrdiff_t kBlockRows = 24;

// Handles rows first to last - 1, adding to `products`. Compiled once per vector size.
template <int VectorBytes, class Real>
UpdateSums masked_update_rows(MaskedUpdate<Real> job, std::ptrdiff_t first, std::ptrdiff_t last,
                              Real* scratch, Real* products);

}  // namespace pyrecon
