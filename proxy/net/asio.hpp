#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/intrusive/list.hpp>

#include "net/lender.hpp"
#include "net/loop.hpp"

// Only this folder's sources include this, and with it Asio.
namespace levee::net {

template <class T>
using List = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;

struct Spawned : ListHook {
    std::coroutine_handle<> frame;
};

/// Something for the next sweep to do, once.
struct Chore : boost::intrusive::list_base_hook<boost::intrusive::tag<Chore>,
                                                boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    using Hook = list_base_hook;

    /// Must not resume anything itself.
    virtual void attend() = 0;

protected:
    ~Chore() = default;
};

struct Loop::Asio {
    // Other threads only post, so sockets need no locks.
    boost::asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
    List<Deadline> deadlines;
    boost::intrusive::list<Chore, boost::intrusive::base_hook<Chore::Hook>,
                           boost::intrusive::constant_time_size<false>>
        chores;
    List<Spawned> spawned;
    Lender lender;
    bool abandoned = false;
};

/// The concrete type saves a virtual call and a copy in every operation.
using Executor = boost::asio::io_context::executor_type;

/// Awaits an Asio operation that completes with only an error code.
template <class Start>
auto completion_of(Start start) {
    struct Awaiter : std::suspend_always {
        Start start;
        boost::system::error_code error;

        void await_suspend(std::coroutine_handle<> task) {
            start([this, task](const boost::system::error_code& result, auto&&...) {
                error = result;
                task.resume();
            });
        }
        boost::system::error_code await_resume() const { return error; }
    };
    return Awaiter{{}, start, {}};
}

}  // namespace levee::net
