#include "net/lookout.hpp"

namespace levee::net {

namespace inner = boost::asio::detail;

struct Lookout::Watch : inner::reactor_op {
    explicit Watch(Lookout& its_owner)
        : reactor_op({}, note_event, complete),
          reactor(boost::asio::use_service<inner::reactor>(its_owner.loop_.asio().context)),
          owner(&its_owner) {}

    /// "Exhausted" has the reactor hold the next watch back until there is another event.
    static status note_event(reactor_op* operation) {
        static_cast<Watch*>(operation)->owner->stirred = true;
        return done_and_exhausted;
    }

    /// Without a scheduler, the loop is being destroyed.
    static void complete(void* scheduler, inner::operation* operation, const boost::system::error_code&,
                         std::size_t) {
        auto* watch = static_cast<Watch*>(operation);
        watch->queued = false;
        if (watch->owner == nullptr) {
            delete watch;
        } else if (scheduler != nullptr) {
            watch->owner->look();
        }
    }

    inner::reactor& reactor;
    Lookout* owner;
    bool queued = false;
};

Lookout::Lookout(Loop& loop)
    : basic_stream_socket(loop.asio().context), loop_(loop), watch_(new Watch(*this)) {}

Lookout::~Lookout() {
    watch_->owner = nullptr;
    if (!watch_->queued) delete watch_;
}

void Lookout::watch() {
    if (std::exchange(watch_->queued, true)) return;
    constexpr bool is_continuation = true;
    constexpr bool if_event_has_come = true;
    watch_->reactor.start_op(inner::reactor::read_op, native_handle(),
                             impl_.get_implementation().reactor_data_, watch_, is_continuation,
                             if_event_has_come);
}

}  // namespace levee::net
