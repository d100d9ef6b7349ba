// However the caller lays out its memory, the values are those of contiguous doubles.
#include "harness.hpp"

namespace {

enum class Order { c, fortran, reversed, interleaved };

// A snapshot between ghost cells, which hold 77.
template <class T>
class Buffer {
public:
    Buffer(const pyrecon::Grid& grid, Order order) : grid_(grid) {
        Index size = order == Order::interleaved ? grid.components : 1;
        for (int n = 0; n < grid.axes; ++n) {
            const int a = order == Order::fortran ? n : grid.axes - 1 - n;
            strides_[a] = order == Order::reversed ? -size : size;
            first_ += size * (order == Order::reversed ? grid.shape[a] : 1);
            size *= grid.shape[a] + 2;
        }
        component_stride_ = order == Order::interleaved ? 1 : size;
        memory_.assign(order == Order::interleaved ? size : size * grid.components, 77);
    }

    pyrecon::Field field() {
        pyrecon::Field field;
        for (int c = 0; c < grid_.components; ++c) field.add(&memory_[first_ + c * component_stride_], strides_);
        return field;
    }

    T& operator[](Index flat) {
        Index at = first_;
        for (int a = grid_.axes - 1; a >= 0; flat /= grid_.shape[a--]) at += flat % grid_.shape[a] * strides_[a];
        return memory_[at + flat * component_stride_];
    }

    Values values() {
        Values values(grid_.components * points_of(grid_));
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = (*this)[i];
        const std::size_t ghosts = std::count(memory_.begin(), memory_.end(), T{77});
        CHECK(ghosts + values.size() == memory_.size());
        return values;
    }

private:
    pyrecon::Grid grid_;
    pyrecon::Strides strides_{};
    Index first_ = 0, component_stride_;
    std::vector<T> memory_;
};

template <class T>
void check_layout(const Case& test, pyrecon::Plan& plan, Order order, const Values& input, const Outputs& expected) {
    Buffer<T> from(test.grid, order), to(plan.output(), order), deviations(plan.output(), order);
    Buffer<std::uint8_t> gaps(test.grid, order);
    for (std::size_t i = 0; i < input.size(); ++i) {
        gaps[i] = i % 2 && std::isnan(input[i]);
        from[i] = gaps[i] ? INFINITY : input[i];
    }
    const Values before = from.values();
    pyrecon::Extras extras;
    extras.gaps = gaps.field();
    if (test.has_std) extras.std = deviations.field();
    const double tolerance = sizeof(T) == 4 ? 1e-3 : 0;
    plan.run(from.field(), to.field(), extras);
    CHECK(same(from.values(), before));
    CHECK(same(to.values(), expected.values, tolerance));
    CHECK(!test.has_std || same(deviations.values(), expected.std, tolerance));
    if (input.size() != expected.values.size()) return;
    CHECK(plan.run(from.field(), from.field(), extras).reused);
    CHECK(same(from.values(), to.values()));
}

void solids_have_no_say(const Case& test, pyrecon::Plan& plan, Values input) {
    const int components = test.grid.components;
    const Outputs without_solids = run(plan, input, false);
    Values first = without_solids.values, second = first, changed = input;
    std::vector<std::uint8_t> solid(input.size());
    for (std::size_t i = 10; i < 20; ++i) solid[i] = 1, changed[i] = i % 2 ? NAN : 1e30;
    const pyrecon::Extras extras{{}, contiguous(solid, components), {}, {}};
    plan.run(contiguous(input, components), contiguous(first, components), extras);
    plan.run(contiguous(changed, components), contiguous(second, components), extras);
    if (first.size() == input.size()) {
        CHECK(same({&second[10], &second[20]}, {&changed[10], &changed[20]}));
        std::copy(&first[10], &first[20], &second[10]);
    }
    CHECK(same(first, second));
    CHECK(same(run(plan, input, false).values, without_solids.values));
}

}  // namespace

void test_buffers() {
    for (const Case& test : all_cases()) {
        pyrecon::Plan plain = test.make(1), plan = test.make(2);
        const Values input = gappy_snapshot(test.grid, 5);
        const Outputs expected = run(plain, input, test.has_std);
        for (const Order order : {Order::c, Order::fortran, Order::reversed, Order::interleaved}) {
            check_layout<double>(test, plan, order, input, expected);
            check_layout<float>(test, plan, order, input, expected);
        }
        solids_have_no_say(test, plan, input);
    }
}
