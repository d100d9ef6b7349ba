#include "kernels/masked_update.hpp"

#include "kernels/parallel.hpp"
#include "kernels/vectors.hpp"

namespace pyrecon {
namespace {

template <class Real>
auto rows_kernel([[maybe_unused]] int vector_bytes) {
#ifdef PYRECON_X86
    if (vector_bytes >= 64) return masked_update_rows<64, Real>;
    if (vector_bytes >= 32) return masked_update_rows<32, Real>;
#endif
    return masked_update_rows<16, Real>;
}

}  // namespace

template <class Real>
UpdateSums masked_update(const MaskedUpdate<Real>& job, double* products, int threads, int vector_bytes) {
    const auto kernel = rows_kernel<Real>(std::min(vector_bytes, widest_vectors()));
    const std::ptrdiff_t columns = job.pitch + job.width, size = job.width * columns;
    // Chunks depend on the shape alone, so sums are added in the same order on any number of threads.
    const std::ptrdiff_t chunks = 2 * std::clamp<std::ptrdiff_t>(job.rows / (128 * job.width), 1, 32);
    std::vector<AlignedZeros<Real>> partial_products(chunks, AlignedZeros<Real>(0));
    std::vector<UpdateSums> partial_sums(chunks);
    parallel_for(chunks, job.rows * job.times < (1 << 18) ? 1 : threads, [&] {
        return [&, scratch = AlignedZeros<Real>(kBlockRows * columns)](std::ptrdiff_t chunk) mutable {
            partial_products[chunk] = AlignedZeros<Real>(size);
            partial_sums[chunk] = kernel(job, job.rows * chunk / chunks, job.rows * (chunk + 1) / chunks,
                                         scratch.data(), partial_products[chunk].data());
        };
    });
    UpdateSums sums{0, 0};
    std::fill_n(products, size, 0.0);
    for (std::ptrdiff_t chunk = 0; chunk < chunks; ++chunk) {
        sums.change += partial_sums[chunk].change;
        sums.misfit += partial_sums[chunk].misfit;
        const Real* partial = partial_products[chunk].data();
        for (std::ptrdiff_t i = 0; i < size; ++i) products[i] += partial[i];
    }
    return sums;
}

template UpdateSums masked_update(const MaskedUpdate<float>&, double*, int, int);
template UpdateSums masked_update(const MaskedUpdate<double>&, double*, int, int);

}  // namespace pyrecon
