// What the callers of the code in csrc/vector need.
#pragma once

#include <cstddef>
#include <vector>

namespace pyrecon {

// The widest vectors that this CPU has, in bytes.
inline int widest_vectors() {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return 64;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 32;
#endif
    return 16;
}

// Zeros that start on a cache line.
template <class Real>
class AlignedZeros {
public:
    explicit AlignedZeros(std::ptrdiff_t count) : lines_((count + kCount - 1) / kCount) {}
    Real* data() { return lines_.data()->values; }

private:
    static constexpr std::ptrdiff_t kCount = 64 / sizeof(Real);
    struct alignas(64) Line { Real values[kCount]; };
    std::vector<Line> lines_;
};

}  // namespace pyrecon
