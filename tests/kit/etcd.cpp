#include "kit/etcd.hpp"

#include <stdexcept>

#include <boost/beast/core/detail/base64.hpp>

#include "kit/json.hpp"
#include "kit/wait.hpp"

namespace kit {
namespace {

namespace base64 = boost::beast::detail::base64;

/// As a JSON string.
std::string encoded(const std::string& bytes) {
    std::string digits(base64::encoded_size(bytes.size()), '\0');
    base64::encode(digits.data(), bytes.data(), bytes.size());
    return '"' + digits + '"';
}

std::string decoded(const std::string& digits) {
    std::string bytes(digits.size(), '\0');
    bytes.resize(base64::decode(bytes.data(), digits.data(), digits.size()).first);
    return bytes;
}

std::string http(const Port& port) {
    return "http://" + port.address();
}

bool is_healthy(const Port& port) try {
    return Endpoint(port.number()).get("/health").status == 200;
} catch (const std::runtime_error&) {
    return false;
}

}  // namespace

Etcd::Etcd(EtcdOptions options) : options_(options), members_(options.members) {
    start();
}

std::string Etcd::url_of(const Member& member) const {
    return options_.certificate != nullptr ? "https://" + member.secure.address() : http(member.plain);
}

Arguments Etcd::arguments_of(const Member& member) const {
    std::string peers;
    for (const Member& peer : members_) peers += "," + peer.peer.address() + "=" + http(peer.peer);
    Arguments arguments{"--name=" + member.peer.address(),
                        "--data-dir=" + member.data.value().path(),
                        "--initial-cluster=" + peers.substr(1),
                        "--listen-peer-urls=" + http(member.peer),
                        "--initial-advertise-peer-urls=" + http(member.peer),
                        "--advertise-client-urls=" + url_of(member),
                        "--bcrypt-cost=4"};
    std::string listeners = "--listen-client-urls=" + http(member.plain);
    if (const Certificate* certificate = options_.certificate) {
        listeners += "," + url_of(member);
        arguments.insert(arguments.end(),
                         {"--cert-file=" + certificate->file(), "--key-file=" + certificate->key_file(),
                          "--trusted-ca-file=" + certificate->file(), "--client-cert-auth"});
    }
    arguments.push_back(listeners);
    // A lone member has nobody to wait for before it elects itself.
    if (members_.size() == 1)
        arguments.insert(arguments.end(), {"--heartbeat-interval=10", "--election-timeout=100"});
    return arguments;
}

void Etcd::start() {
    for (Member& member : members_) {
        if (!member.process) member.process.emplace("etcd", arguments_of(member));
    }
    for (Member& member : members_) {
        if (!eventually([&] { return is_healthy(member.plain); }))
            throw std::runtime_error("etcd did not start:\n" + member.process.value().log());
    }
}

void Etcd::wipe() {
    for (Member& member : members_) {
        member.process.reset();
        member.data.emplace();
    }
}

std::string Etcd::settings(const std::string& more) const {
    std::string endpoints;
    for (const Member& member : members_) endpoints += "'" + url_of(member) + "', ";
    return "etcd: {endpoints: [" + endpoints + "], timeout: 5s, lease: 2s, " + more + "}\n";
}

std::string Etcd::call(const std::string& path, const std::string& body) const {
    const Response response = Endpoint(members_.back().plain.number())
                                  .ask({.method = "POST", .target = "/v3/" + path, .body = body});
    if (response.status != 200) throw std::runtime_error("etcd refused " + path + ": " + response.body);
    return response.body;
}

std::string Etcd::get(const std::string& key) const {
    const Json answer = boost::json::parse(call("kv/range", R"({"key":)" + encoded(key) + "}"));
    return answer.as_object().contains("kvs") ? decoded(text(answer.at_pointer("/kvs/0/value"))) : "";
}

void Etcd::put(const std::string& key, const std::string& value) const {
    call("kv/put", R"({"key":)" + encoded(key) + R"(,"value":)" + encoded(value) + "}");
}

void Etcd::compact() const {
    const Json status = boost::json::parse(call("maintenance/status", "{}"));
    call("kv/compaction",
         R"({"physical":true,"revision":)" + text(status.at_pointer("/header/revision")) + "}");
}

void Etcd::require_password(const std::string& password) const {
    call("auth/user/add", R"({"name":"root","password":")" + password + R"("})");
    call("auth/role/add", R"({"name":"root"})");
    call("auth/user/grant", R"({"user":"root","role":"root"})");
    call("auth/enable", "{}");
}

}  // namespace kit
