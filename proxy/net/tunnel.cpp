#include "net/tunnel.hpp"

namespace levee::net {
namespace {

constexpr std::size_t read_size = 16 * config::KiB;

Task<> copy(TunnelEnd from, Stream& to, Duration silence) {
    bool delivered = true;
    do {
        const Output output{from.unread.text()};
        delivered = co_await to.write(output, silence);
        from.unread.consume(from.unread.size());
        from.stream.expire_after(silence);
        to.expire_after(silence);
    } while (delivered && co_await from.stream.read_next(from.unread, read_size));

    if (delivered && !from.stream.error()) {
        to.finish_writing();
    } else {
        from.stream.close();
        to.close();
    }
}

}  // namespace

Task<> tunnel(TunnelEnd a, TunnelEnd b, Duration silence) {
    Task<> forth = copy(a, b.stream, silence);
    forth.start();
    co_await copy(b, a.stream, silence);
    co_await forth;
}

}  // namespace levee::net
