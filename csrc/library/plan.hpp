#pragma once

#include <limits>

#include "library/staging.hpp"

namespace pyrecon::library {

// What all plans share: checks, threads and staging. A kind of plan adds `compute`.
class Plan {
public:
    virtual ~Plan() = default;
    const FieldGrid& output() const { return output_; }
    pyrecon_report run(const pyrecon_snapshot& snapshot);

protected:
    struct Offers { bool std, denoised; };

    // Contiguous snapshots. A plan that repairs does so in `values`; `std` and `denoised` are null unless asked for.
    struct Staged {
        double* values;
        const std::uint8_t* solid;
        double *std, *denoised;
        bool single_precision;
    };

    // `values` is the output.
    struct Outcome {
        const double* values;
        pyrecon_report report;
    };

    static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

    Plan(const FieldGrid& input, const FieldGrid& output, int threads, Offers offers);
    virtual Outcome compute(const Staged& staged) = 0;

    const FieldGrid input_, output_;
    ThreadTeam team_;

private:
    void check(const pyrecon_snapshot& snapshot) const;

    std::vector<double> values_, std_, denoised_;
    std::vector<std::uint8_t> solid_;
    bool has_solid_ = false;
};

}  // namespace pyrecon::library
