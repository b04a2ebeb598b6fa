#include "kit/socket.hpp"

#include <array>
#include <atomic>
#include <list>
#include <stdexcept>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "kit/wait.hpp"

namespace kit {
namespace {

template <typename Value>
void set_option(const Descriptor& fd, int level, int name, Value value) {
    checked(::setsockopt(fd.get(), level, name, &value, sizeof value), "setsockopt");
}

Descriptor open_socket() {
    return Descriptor(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
}

sockaddr_in loopback(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Descriptor bind_to(std::uint16_t port) {
    Descriptor fd = open_socket();
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    const sockaddr_in address = loopback(port);
    checked(::bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
    return fd;
}

std::uint16_t port_of(const Descriptor& fd) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    checked(::getsockname(fd.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    return ntohs(address.sin_port);
}

}  // namespace

Socket::Socket(Descriptor fd) : fd_(std::move(fd)) {
    set_option(fd_, IPPROTO_TCP, TCP_NODELAY, 1);
}

Socket Socket::connect(std::uint16_t port) {
    Descriptor fd = open_socket();
    const sockaddr_in address = loopback(port);
    checked(::connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
    return Socket(std::move(fd));
}

void Socket::set_deadlines() {
    const timeval limit{.tv_sec = patience.count()};
    set_option(fd_, SOL_SOCKET, SO_RCVTIMEO, limit);
    set_option(fd_, SOL_SOCKET, SO_SNDTIMEO, limit);
}

bool Socket::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t sent = ::send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(sent));
        } else if (errno == EAGAIN) {
            throw std::runtime_error("timed out writing to a peer that does not read");
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool Socket::fill() {
    std::array<char, std::size_t{32} * 1024> bytes;
    const ssize_t size = TEMP_FAILURE_RETRY(::recv(fd_.get(), bytes.data(), bytes.size(), 0));
    if (size < 0 && errno == EAGAIN) throw std::runtime_error("timed out reading from a silent peer");
    if (size < 0) was_reset_ = true;
    if (size <= 0) return false;
    buffer_.append(bytes.data(), static_cast<std::size_t>(size));
    return true;
}

std::string Socket::read_some(std::size_t limit) {
    if (buffer_.empty()) fill();
    std::string bytes = buffer_.substr(0, limit);
    buffer_.erase(0, limit);
    return bytes;
}

std::string Socket::read(std::size_t size) {
    while (buffer_.size() < size) {
        if (!fill()) return std::exchange(buffer_, {});
    }
    return size == 0 ? std::string() : read_some(size);
}

std::optional<std::string> Socket::read_line() {
    while (!buffer_.contains("\r\n")) {
        if (!fill()) return std::nullopt;
    }
    std::string line = read(buffer_.find("\r\n"));
    buffer_.erase(0, 2);
    return line;
}

void Socket::finish_writing() {
    ::shutdown(fd_.get(), SHUT_WR);
}

void Socket::shut_down() {
    ::shutdown(fd_.get(), SHUT_RDWR);
}

void Socket::reset_on_close() {
    set_option(fd_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
}

Port::Port() : reservation_(bind_to(0)), number_(port_of(reservation_)) {}

Server::Server(Session session) : session_(std::move(session)) {
    start();
}

void Server::start() {
    if (acceptor_.joinable()) return;
    Descriptor listener = bind_to(port_.number());
    checked(::listen(listener.get(), SOMAXCONN), "listen");
    acceptor_ = std::jthread(
        [this, listener = std::move(listener)](const std::stop_token& stop) { accept_all(listener, stop); });
}

void Server::accept_all(const Descriptor& listener, const std::stop_token& stop) const {
    struct Connection {
        std::atomic<bool> done = false;
        std::jthread thread;
    };
    std::list<Connection> connections;

    const std::stop_callback wake_acceptor(stop, [&] { ::shutdown(listener.get(), SHUT_RDWR); });
    while (!stop.stop_requested()) {
        const int fd = ::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC);
        if (fd < 0) continue;
        connections.remove_if([](const Connection& connection) { return connection.done.load(); });
        Connection& connection = connections.emplace_back();
        connection.thread = std::jthread([this, fd, &stop, &connection] {
            Socket socket{Descriptor(fd)};
            const std::stop_callback wake_session(stop, [&] { socket.shut_down(); });
            session_(socket, stop);
            connection.done = true;
        });
    }
}

}  // namespace kit
