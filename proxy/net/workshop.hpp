#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "net/loop.hpp"

namespace levee::net {

/// Threads for work that would hold up a loop: compression, and files.
class Workshop {
public:
    explicit Workshop(std::size_t threads);
    ~Workshop();

    /// Runs the job on one of the threads, and then resumes on the loop.
    Task<> run(Loop& loop, std::function<void()> job);

    /// Waits for the jobs that have begun, and drops the rest.
    void stop();

private:
    struct Threads;
    std::unique_ptr<Threads> threads_;
};

}  // namespace levee::net
