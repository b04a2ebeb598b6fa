#include "net/workshop.hpp"

#include <sched.h>
#include <sys/resource.h>

#include "kit/catch.hpp"
#include "unit/net/running.hpp"

namespace levee::net {
namespace {

struct Scheduling {
    int policy = ::sched_getscheduler(0);
    int niceness = ::getpriority(PRIO_PROCESS, 0);
};

TEST_CASE("a job runs as a batch thread with a full share, and its worker stays as it was") {
    Loop loop;
    Workshop workshop(1);
    const Scheduling worker;
    Scheduling job;

    run(loop, workshop.run(loop, [&] { job = Scheduling(); }));

    CHECK(job.policy == SCHED_BATCH);
    CHECK(job.niceness == worker.niceness);
    CHECK(Scheduling().policy == worker.policy);
}

}  // namespace
}  // namespace levee::net
