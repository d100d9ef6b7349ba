// A thin C++17 layer over pyrecon.h: it frees models and plans, and throws pyrecon::Error for error codes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "pyrecon/pyrecon.h"

namespace pyrecon {
// Keeps these names apart from the library's own in a static link.
inline namespace v1 {

class Error : public std::runtime_error {
public:
    Error(pyrecon_status status, const char* message) : std::runtime_error(message), status(status) {}
    pyrecon_status status;
};

using Grid = pyrecon_grid;
using Report = pyrecon_report;
using Shape = std::array<std::ptrdiff_t, 3>;
using Strides = std::array<std::ptrdiff_t, 3>;

// Views of the caller's components. Make them once, outside the time loop.
class Field {
public:
    Field() = default;

    // Components that share their strides. Masks are bool or std::uint8_t.
    template <class T>
    Field(std::initializer_list<T*> components, Strides strides = {}) {
        for (T* component : components) add(component, strides);
    }

    template <class T>
    Field& add(T* component, Strides strides = {}) {
        using Plain = std::remove_const_t<T>;
        constexpr bool mask = std::is_same_v<Plain, bool> || std::is_same_v<Plain, std::uint8_t>;
        static_assert(mask || std::is_same_v<Plain, float> || std::is_same_v<Plain, double>);
        const int type = mask ? PYRECON_BYTE : std::is_same_v<Plain, float> ? PYRECON_FLOAT : PYRECON_DOUBLE;
        arrays_.push_back({const_cast<Plain*>(component), type, {strides[0], strides[1], strides[2]}});
        writable_ = writable_ && !std::is_const_v<T>;
        return *this;
    }

private:
    friend class Plan;

    const pyrecon_array* arrays(std::size_t components, bool written) const {
        if (arrays_.empty()) return nullptr;
        if (arrays_.size() != components) throw Error(PYRECON_BAD_ARGUMENT, "give each field one array per component");
        if (written && !writable_) throw Error(PYRECON_BAD_ARGUMENT, "a field that receives results is const");
        return arrays_.data();
    }

    std::vector<pyrecon_array> arrays_;
    bool writable_ = true;
};

// The optional parts of a pyrecon_snapshot.
struct Extras {
    Field gaps, solid, std, denoised;
};

namespace detail {

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
    pyrecon_error error;
    if (const pyrecon_status status = function(arguments..., &error)) throw Error(status, error.message);
}

template <class Handle, class Function, class... Arguments>
Handle* make(Function function, Arguments... arguments) {
    Handle* handle = nullptr;
    call(function, arguments..., &handle);
    return handle;
}

}  // namespace detail

// Copies share one model.
class Model {
public:
    explicit Model(const std::string& path) : Model(detail::make<pyrecon_model>(pyrecon_model_load, path.c_str())) {}
    Model(const void* bytes, std::size_t size)
        : Model(detail::make<pyrecon_model>(pyrecon_model_from_bytes, bytes, size)) {}

    std::string kind() const { return pyrecon_model_kind(model_.get()); }
    const Grid& grid() const { return *pyrecon_model_grid(model_.get()); }

private:
    friend class Plan;
    explicit Model(pyrecon_model* model) : model_(model, pyrecon_model_free) {}
    std::shared_ptr<pyrecon_model> model_;
};

class Plan {
public:
    Plan(const Model& model, const Grid& grid, int threads = 1)
        : Plan(detail::make<pyrecon_plan>(pyrecon_plan_model, model.model_.get(), &grid, threads)) {}

    static Plan fill(const Grid& grid, int threads = 1) {
        return Plan(detail::make<pyrecon_plan>(pyrecon_plan_fill, &grid, threads));
    }

    static Plan cubic(const Grid& grid, const Shape& fine_shape, int centering = PYRECON_NODES, int threads = 1) {
        return Plan(detail::make<pyrecon_plan>(pyrecon_plan_cubic, &grid, fine_shape.data(), centering, threads));
    }

    const Grid& output() const { return *pyrecon_plan_output(plan_.get()); }

    // `output` may be `input`.
    Report run(const Field& input, const Field& output, const Extras& extras = {}) {
        const std::size_t count = input.arrays_.size();
        const pyrecon_snapshot snapshot{static_cast<int>(count),           input.arrays(count, false),
                                        output.arrays(count, true),        extras.gaps.arrays(count, false),
                                        extras.solid.arrays(count, false), extras.std.arrays(count, true),
                                        extras.denoised.arrays(count, true)};
        Report report;
        detail::call(pyrecon_run, plan_.get(), &snapshot, &report);
        return report;
    }

private:
    explicit Plan(pyrecon_plan* plan) : plan_(plan, pyrecon_plan_free) {}
    std::unique_ptr<pyrecon_plan, void (*)(pyrecon_plan*)> plan_;
};

}  // namespace v1
}  // namespace pyrecon
