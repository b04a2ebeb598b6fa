#include "kit/redis.hpp"

#include <stdexcept>

#include "kit/wait.hpp"

namespace kit {
namespace {

Reply read_reply(Socket& socket) {
    const std::string line = socket.read_line().value_or("-closed the connection");
    const char type = line.at(0);
    const std::string rest = line.substr(1);
    if (type == '-') throw std::runtime_error("Redis: " + rest);
    if (type == '+' || type == ':') return {rest};

    Reply reply;
    if (rest == "-1") return reply;
    const std::size_t size = std::stoul(rest);
    if (type == '$') {
        reply.text = socket.read(size);
        socket.read_line();
    } else {
        while (reply.items.size() < size) reply.items.push_back(read_reply(socket));
    }
    return reply;
}

Reply call(Socket& socket, const Arguments& words) {
    std::string bytes = "*" + std::to_string(words.size()) + "\r\n";
    for (const std::string& word : words) bytes += "$" + std::to_string(word.size()) + "\r\n" + word + "\r\n";
    socket.write(bytes);
    return read_reply(socket);
}

}  // namespace

Redis::Redis(RedisOptions options) : options_(std::move(options)) {
    restart();
}

void Redis::restart() {
    const std::string config = "bind 127.0.0.1\nport " + std::to_string(port_.number()) + "\ndir \"" +
                               folder_.path() + "\"\nsave \"\"\nrequirepass \"" + options_.password + "\"\n";
    Arguments arguments = options_.settings;
    arguments.insert(arguments.begin(), folder_.write("redis.conf", config));
    process_.emplace("redis-server", arguments).await_log("Ready to accept connections");
}

Node Redis::node() const {
    const std::string credentials = options_.password.empty() ? "" : ":" + options_.password + "@";
    return {name(), "redis://" + credentials + port_.address()};
}

Reply Redis::command(const Arguments& words) const {
    Socket socket = Socket::connect(port_.number());
    socket.set_deadlines();
    if (!options_.password.empty()) call(socket, {"AUTH", options_.password});
    return call(socket, words);
}

std::vector<std::string> Redis::keys(const std::string& pattern) const {
    Reply reply = command({"KEYS", pattern});
    std::vector<std::string> names;
    names.reserve(reply.items.size());
    for (Reply& item : reply.items) names.push_back(std::move(item.text));
    return names;
}

void Redis::await_entries(std::size_t count) const {
    await_count("the number of entries on " + name(), count, [this] { return entries().size(); });
}

Ring::Ring(std::size_t size) {
    for (char name = 'a'; servers_.size() < size; ++name) servers_.emplace_back(RedisOptions{.name = {name}});
}

Nodes Ring::nodes() const {
    Nodes all;
    for (const Redis& server : servers_) all.push_back(server.node());
    return all;
}

Redis& Ring::named(const std::string& name) {
    for (Redis& server : servers_) {
        if (server.name() == name) return server;
    }
    throw std::runtime_error("no node is named '" + name + "'");
}

std::vector<Redis*> Ring::holders() {
    std::vector<Redis*> found;
    for (Redis& server : servers_) {
        if (!server.entries().empty()) found.push_back(&server);
    }
    return found;
}

void Ring::await_entries(std::size_t count) const {
    await_count("the number of entries on the ring", count, [this] {
        std::size_t total = 0;
        for (const Redis& server : servers_) total += server.entries().size();
        return total;
    });
}

}  // namespace kit
