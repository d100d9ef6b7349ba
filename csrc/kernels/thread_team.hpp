#pragma once

#include <cstddef>
#include <memory>

namespace pyrecon {

// Threads that wait between jobs, so that a job starts in microseconds and allocates nothing.
class ThreadTeam {
public:
    // The calling thread counts as one: a team of one starts no thread.
    explicit ThreadTeam(int size);
    ~ThreadTeam();

    int size() const { return size_; }

    // Calls task(index, member) for each index below `count`; `member` is below size(). Tasks must not throw.
    template <class Task>
    void run(std::ptrdiff_t count, Task task) {
        auto call = [](void* stored, std::ptrdiff_t index, int member) {
            (*static_cast<Task*>(stored))(index, member);
        };
        run(count, call, &task);
    }

private:
    using Call = void (*)(void* task, std::ptrdiff_t index, int member);
    struct Helpers;

    void run(std::ptrdiff_t count, Call call, void* task);

    int size_;
    std::unique_ptr<Helpers> helpers_;
};

}  // namespace pyrecon
