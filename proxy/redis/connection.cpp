#include "redis/connection.hpp"

#include <hiredis/hiredis.h>

namespace levee::redis {
namespace {

// hiredis moves its whole buffer for every reply, so it is fed little at a time.
constexpr std::size_t feed_size = 16 * config::KiB;
constexpr std::size_t read_size = 64 * config::KiB;

/// A node that keeps talking may still owe a reply for no more than this many timeouts.
constexpr int slowest_reply = 4;

using Decoder = std::unique_ptr<redisReader, decltype([](redisReader* reader) { redisReaderFree(reader); })>;

void note_run(std::string_view info, Node& node) {
    constexpr std::string_view name = "run_id:";
    if (const std::size_t at = info.find(name); at != std::string_view::npos)
        node.run = run_of(info.substr(at + name.size()));
}

}  // namespace

std::uint64_t run_of(std::string_view run_id) {
    const std::string_view digits = run_id.substr(0, 8);
    std::uint64_t run = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), run, 16);
    return run;
}

Answer Connection::send(Command command) {
    if (unsent_.size() >= node_.settings.max_queue_size) {
        ++node_.dropped;
        return Answer::none();
    }
    Answer answer;
    if (on_error) {
        append_command(answer.slot_->command, command);
        send_again(answer.slot_);
    } else {
        open();
        append_command(begin_command(answer.slot_), command);
    }
    return answer;
}

void Connection::send_again(const Sent& sent) {
    open();
    begin_command(sent) += sent->command;
}

void Connection::open() {
    if (std::exchange(open_, true)) return;
    greet();
    loop_.spawn(serve());
}

std::string& Connection::begin_command(const Sent& sent) {
    if (owed_.empty()) stream_.expire_after(node_.settings.timeout);
    if (unsent_.empty()) unsent_signal_.wake();
    if (!sent) ++setup_owed_;
    owed_.push_back({sent, loop_.uptime()});
    return unsent_;
}

void Connection::close_if_idle() {
    if (!reading_ || !owed_.empty()) return;
    reading_ = false;
    stream_.interrupt();
}

void Connection::greet() {
    const config::RedisNode& config = node_.config;
    if (!config.user.empty()) {
        set_up("AUTH", config.user, config.password);
    } else if (!config.password.empty()) {
        set_up("AUTH", config.password);
    }
    if (config.database != 0) set_up("SELECT", config.database);
    set_up("INFO", "server");
    load_scripts();
}

void Connection::load_scripts() {
    for (const Script& script : node_.scripts) set_up("SCRIPT", "LOAD", script.source);
}

Task<> Connection::serve() {
    // A failure must not be known before the command that opened this is in the queue.
    co_await loop_.yield();
    if (const auto refusal = co_await node_.host.connect(loop_, stream_, node_.settings.timeout)) {
        close(*refusal);
        co_return;
    }
    stream_.expire_after(node_.settings.timeout);
    reading_ = true;
    Task<> writing = write_commands();
    writing.start();
    const std::string why = co_await read_replies();
    const bool was_idle = !std::exchange(reading_, false);
    stream_.close();
    unsent_signal_.wake();
    co_await writing;
    if (!was_idle || owed_.empty()) co_return close(why);

    // Commands have come while it was being closed for idleness. None has left, so they go on a new one.
    const std::string commands = std::exchange(unsent_, {});
    const std::deque<Owed> waiting = std::exchange(owed_, {});
    close(why);
    open();
    unsent_ += commands;
    owed_.insert(owed_.end(), waiting.begin(), waiting.end());
}

Task<> Connection::write_commands() {
    std::string sending;
    while (reading_) {
        sending.swap(unsent_);
        if (!co_await stream_.write({sending}, node_.settings.timeout)) {
            stream_.interrupt();
            co_return;
        }
        sending.clear();
        if (sending.capacity() > config::MiB) sending.shrink_to_fit();
        co_await unsent_signal_.wait(net::Signal::forever);
    }
}

Task<std::string> Connection::read_replies() {
    const Decoder decoder(redisReaderCreate());
    net::Buffer input;
    while (co_await stream_.read_next(input, read_size)) {
        while (!input.empty()) {
            const std::string_view bytes = input.text().substr(0, feed_size);
            redisReaderFeed(decoder.get(), bytes.data(), bytes.size());
            input.consume(bytes.size());
            for (void* reply = nullptr; redisReaderGetReply(decoder.get(), &reply) == REDIS_OK && reply;) {
                std::string fault = dispatch(Reply(static_cast<redisReply*>(reply)));
                if (!fault.empty()) co_return fault;
            }
            if (decoder->err != 0) co_return decoder->errstr;
        }
        if (owed_.empty()) {
            stream_.never_expire();
        } else if (loop_.uptime() - owed_.front().sent > slowest_reply * node_.settings.timeout) {
            co_return "It answers too slowly";
        } else {
            stream_.expire_after(node_.settings.timeout);
        }
    }
    co_return stream_.why();
}

/// Returns why the connection must close, if it must.
std::string Connection::dispatch(Reply reply) {
    if (on_message && reply[0].text() == "message") {
        on_message(reply[1].text(), reply[2].text());
        return {};
    }
    if (owed_.empty()) return "It answered a command that was not sent";
    const std::shared_ptr<Answer::Slot> slot = owed_.front().slot;
    if (reply.is_error()) {
        const std::string_view error = reply.text();
        if (!slot || error.starts_with("LOADING") || error.starts_with("BUSY ")) return std::string(error);
        if (on_error && on_error(error, slot)) {
            owed_.pop_front();
            return {};
        }
        ++node_.refusals;
        if (!reply.is("NOSCRIPT")) {
            if (!reply.is("WRONGTYPE")) node_.obedient.fail(error.substr(0, error.find(" script: ")));
        } else if (setup_owed_ == 0) {
            load_scripts();
        }
    }
    owed_.pop_front();
    if (!slot) {
        --setup_owed_;
        note_run(reply.text(), node_);
        return {};
    }
    slot->reply = std::move(reply);
    slot->done = true;
    if (slot->task) slot->task.resume();
    return {};
}

void Connection::close(const std::string& why) {
    // A node may close a connection that it owes nothing; that is no fault.
    if (!owed_.empty()) node_.reachable.fail(why);
    stream_.close();
    open_ = false;
    unsent_ = {};
    setup_owed_ = 0;
    const std::deque<Owed> unanswered = std::exchange(owed_, {});
    if (on_close) on_close();
    for (const Owed& owed : unanswered) {
        if (!owed.slot) continue;
        owed.slot->done = true;
        if (owed.slot->task) owed.slot->task.resume();
    }
}

}  // namespace levee::redis
