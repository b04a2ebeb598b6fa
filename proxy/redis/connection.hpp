#pragma once

#include <coroutine>
#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "net/signal.hpp"
#include "net/stream.hpp"
#include "redis/command.hpp"
#include "redis/node.hpp"
#include "redis/reply.hpp"

namespace levee::redis {

/// The reply to a command that is on its way. Await it, or drop it.
class Answer {
public:
    /// For a command that was never sent.
    static Answer none() {
        Answer answer;
        answer.slot_->done = true;
        return answer;
    }

    bool await_ready() const { return slot_->done; }
    void await_suspend(std::coroutine_handle<> task) { slot_->task = task; }
    Reply await_resume() { return std::move(slot_->reply); }

    struct Slot {
        Reply reply;
        std::coroutine_handle<> task;
        bool done = false;
        std::string command;  ///< Kept only where it may have to be sent again.
        int redirects = 0;
    };

private:
    friend class Connection;
    std::shared_ptr<Slot> slot_ = std::make_shared<Slot>();
};

/// One loop's pipelined connection to a node. All that a turn of the loop sends leaves in one write. It
/// connects when there is something to send. When the node is silent for too long it is closed, so a late
/// reply can never be taken for another command's.
class Connection {
public:
    Connection(net::Loop& loop, Node& node) : loop_(loop), node_(node), stream_(loop), unsent_signal_(loop) {}

    Answer send(Command command);

    template <class... Words>
    Answer send(std::string_view name, const Words&... words) {
        const Argument command[] = {name, words...};
        return send(command);
    }

    template <class... Words>
    Answer run(const Script& script, int keys, const Words&... words) {
        return send("EVALSHA", script.sha, keys, words...);
    }

    Node& node() const { return node_; }
    void close_if_idle();

    /// For a cluster: it is offered each error, and returns true if it will send that command again.
    using Sent = std::shared_ptr<Answer::Slot>;
    std::function<bool(std::string_view error, const Sent& sent)> on_error;
    void send_again(const Sent& sent);

    /// For a connection that subscribes.
    std::function<void(std::string_view channel, std::string_view message)> on_message;
    std::function<void()> on_close;

private:
    struct Owed {
        std::shared_ptr<Answer::Slot> slot;  ///< None for the commands that set the connection up.
        Duration sent;
    };

    template <class... Words>
    void set_up(const Words&... words) {
        const Argument command[] = {words...};
        append_command(begin_command(nullptr), command);
    }

    /// Returns where to append it.
    std::string& begin_command(const Sent& sent);
    void open();
    void greet();
    void load_scripts();

    Task<> serve();
    Task<> write_commands();
    Task<std::string> read_replies();
    std::string dispatch(Reply reply);
    void close(const std::string& why);

    net::Loop& loop_;
    Node& node_;
    net::Stream stream_;
    bool open_ = false;
    bool reading_ = false;
    std::string unsent_;
    net::Signal unsent_signal_;
    std::deque<Owed> owed_;
    std::size_t setup_owed_ = 0;
};

}  // namespace levee::redis
