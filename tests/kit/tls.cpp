#include "kit/tls.hpp"

#include <stdexcept>

namespace kit {
namespace {

constexpr const char* relay = R"js(
const net = require('net'), tls = require('tls'), fs = require('fs');
const [near, far] = process.argv.slice(1).map(text => ({...JSON.parse(text), allowHalfOpen: true, noDelay: true}));
const identity = near.cert && {cert: fs.readFileSync(near.cert), key: fs.readFileSync(near.key)};
const server = (identity ? tls : net).createServer({...near, ...identity}, client => {
    const peer = (far.ALPNProtocols ? tls : net).connect({host: '127.0.0.1', rejectUnauthorized: false, ...far});
    peer.setNoDelay();
    client.on('error', () => peer.destroy()).pipe(peer);
    peer.on('error', () => client.end()).pipe(client);
});
server.listen(near.path ? {path: near.path} : {host: near.host ?? '127.0.0.1', port: 0},
              () => console.log('bridge on ' + (server.address().port ?? 0)));
)js";

std::string plainly_to(const Origin& origin) {
    return R"({"port": )" + std::to_string(origin.port()) + "}";
}

}  // namespace

Outcome run_program(const std::string& program, const Arguments& arguments) {
    Process process(program, arguments);
    const int exit_code = process.wait();
    return {exit_code, process.log()};
}

Certificate::Certificate(std::string name) : name_(std::move(name)) {
    renew();
}

void Certificate::renew() const {
    const Outcome made =
        run_program("openssl", {"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                                "-nodes", "-subj", "/CN=" + name_, "-addext", "subjectAltName=DNS:" + name_,
                                "-keyout", key_file(), "-out", file()});
    if (made.exit_code != 0) throw std::runtime_error("openssl made no certificate: " + made.output);
}

SecureProxy::SecureProxy(const Origin& origin, const Certificate& certificate, const std::string& settings,
                         const std::string& tls_keys)
    : Proxy(origin,
            "tls: {listen: '127.0.0.1:0', " + certificate.keys() + ", " + tls_keys + "}\n" + settings),
      certificate_(certificate),
      tls_port_(
          static_cast<std::uint16_t>(std::stoi(process().await_log("listening on https://127.0.0.1:")))) {}

std::string SecureProxy::url(const std::string& target) const {
    return "https://127.0.0.1:" + std::to_string(tls_port_) + target;
}

Outcome SecureProxy::curl(const std::string& target, Arguments arguments) const {
    return curl(certificate_, target, std::move(arguments));
}

Outcome SecureProxy::curl(const Certificate& expected, const std::string& target, Arguments arguments) const {
    arguments.insert(
        arguments.begin(),
        {"--disable", "--silent", "--show-error", "--noproxy", "*", "--cacert", expected.file(),
         "--connect-to", "::127.0.0.1:" + std::to_string(tls_port_), "https://" + expected.name() + target});
    return run_program("curl", arguments);
}

Bridge::Bridge(const std::string& near, const std::string& far) : process_("node", {"-e", relay, near, far}) {
    port_ = static_cast<std::uint16_t>(std::stoi(process_.await_log("bridge on ")));
}

Bridge Bridge::into(const SecureProxy& proxy, const std::string& protocol) {
    return {"{}", R"({"port": )" + std::to_string(proxy.tls_port()) + R"(, "ALPNProtocols": [")" + protocol +
                      R"("]})"};
}

Bridge Bridge::from_tls(const Certificate& certificate, const Origin& origin) {
    return {R"({"cert": ")" + certificate.file() + R"(", "key": ")" + certificate.key_file() + R"("})",
            plainly_to(origin)};
}

Bridge Bridge::from_ipv6(const Origin& origin) {
    return {R"({"host": "::1"})", plainly_to(origin)};
}

Bridge Bridge::from_unix(const std::string& path, const Origin& origin) {
    return {R"({"path": ")" + path + R"("})", plainly_to(origin)};
}

}  // namespace kit
