#pragma once

#include "config/config.hpp"
#include "net/loop.hpp"

namespace levee::net {

inline constexpr config::IpAddress loopback{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1};

/// Runs the loop until the task has ended.
inline void run(Loop& loop, Task<> task) {
    loop.spawn([](Loop& its_loop, Task<> its_task) -> Task<> {
        co_await its_task;
        its_loop.stop();
    }(loop, std::move(task)));
    loop.run();
    loop.abandon_tasks();
}

}  // namespace levee::net
