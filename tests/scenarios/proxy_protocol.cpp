#include "kit/scenario.hpp"
#include "kit/tls.hpp"

using namespace kit;
using namespace std::string_literals;

namespace {

/// The kit's own connections come from 127.0.0.1, and need no header.
const std::string balancer = "127.0.0.2";
const std::string trusting = "trusted_proxies: [" + balancer + ", 10.0.0.0/8]\n";
const std::string behind_balancer = trusting + "clients: {proxy_protocol: true}";

const std::string from_outside = "PROXY TCP4 192.0.2.7 192.0.2.1 50000 80\r\n";
const std::string version_2 = "\r\n\r\n\0\r\nQUIT\n"s;
const std::string request = "GET / HTTP/1.0\r\nX-Forwarded-For: 198.51.100.9\r\n\r\n";

void tell_forwarded_for(Exchange& exchange) {
    exchange.respond(marked("no-store", exchange.request.header("X-Forwarded-For")));
}

/// All that the proxy says to these bytes.
std::string send_from(const std::string& address, const Proxy& proxy, const std::string& bytes) {
    const Scratch folder;
    const std::string script = R"js(
        const [localAddress, port, file] = process.argv.slice(1);
        const socket = require('net').connect({host: '127.0.0.1', port, localAddress}).on('error', () => {});
        socket.write(require('fs').readFileSync(file));
        socket.pipe(process.stdout);
    )js";
    const Outcome sent = run_program(
        "node", {"-e", script, address, std::to_string(proxy.port()), folder.write("bytes", bytes)});
    REQUIRE(sent.exit_code == 0);
    return sent.output;
}

std::string forwarded_for(const Proxy& proxy, const std::string& header) {
    const std::string response = send_from(balancer, proxy, header + request);
    return response.substr(response.rfind('\n') + 1);
}

}  // namespace

TEST_CASE("the client that a PROXY header names is the peer", "[proxy_protocol]") {
    Origin origin(tell_forwarded_for);
    Proxy proxy(origin, behind_balancer);
    const std::string ports = "\xc3\x50\x00\x50"s;
    const std::string ipv4 = "\xc0\x00\x02\x07"s;
    const std::string ipv6 = "\x20\x01\x0d\xb8"s + std::string(11, '\0') + "\x07";
    const std::string extension = "\x04\x00\x01\x00"s;

    CHECK(forwarded_for(proxy, from_outside) == "192.0.2.7");
    CHECK(forwarded_for(proxy, "PROXY TCP6 2001:db8::7 2001:db8::1 50000 80\r\n") == "2001:db8::7");
    CHECK(forwarded_for(proxy, version_2 + "\x21\x11\x00\x10"s + ipv4 + ipv4 + ports + extension) ==
          "192.0.2.7");
    CHECK(forwarded_for(proxy, version_2 + "\x21\x21\x00\x24"s + ipv6 + ipv6 + ports) == "2001:db8::7");
}

TEST_CASE("a PROXY header that names a trusted address, or none, keeps the trust", "[proxy_protocol]") {
    Origin origin(tell_forwarded_for);
    Proxy proxy(origin, behind_balancer);

    CHECK(forwarded_for(proxy, "PROXY TCP4 10.1.2.3 10.0.0.1 50000 80\r\n") == "198.51.100.9, 10.1.2.3");
    CHECK(forwarded_for(proxy, "PROXY UNKNOWN\r\n") == "198.51.100.9, " + balancer);
    CHECK(forwarded_for(proxy, version_2 + "\x20\x00\x00\x00"s) == "198.51.100.9, " + balancer);
}

TEST_CASE("a balancer's connection without a sound PROXY header is closed", "[proxy_protocol]") {
    Origin origin(cacheable());
    Proxy proxy(origin, behind_balancer);

    for (const std::string& header :
         {""s, "PROXY TCP4 nowhere 192.0.2.1 1 2\r\n"s, "PROXY TCP4 192.0.2.7 192.0.2.1 1\r\n"s,
          "PROXY " + std::string(200, 'a'), version_2 + "\x31\x11\x00\x00"s,
          version_2 + "\x21\x11\x00\x02.."s}) {
        CHECK(send_from(balancer, proxy, header + request).empty());
    }
    CHECK(origin.fetches() == 0);
}

TEST_CASE("a PROXY header takes both the setting and a trusted sender", "[proxy_protocol]") {
    Origin origin(cacheable());

    CHECK(send_from("127.0.0.1", Proxy(origin, behind_balancer), from_outside + request)
              .starts_with("HTTP/1.1 400"));
    CHECK(send_from(balancer, Proxy(origin, trusting), from_outside + request).starts_with("HTTP/1.1 400"));
    CHECK(origin.fetches() == 0);
}

TEST_CASE("a PROXY header comes ahead of the TLS handshake", "[proxy_protocol]") {
    Origin origin(tell_forwarded_for);
    const Certificate certificate;
    SecureProxy proxy(origin, certificate, behind_balancer);
    // The header and the hello leave in one write.
    const std::string script = R"js(
        let [localAddress, port, header] = process.argv.slice(1);
        const raw = require('net').connect({host: '127.0.0.1', port, localAddress});
        const socket = new (require('stream').Duplex)({
            read() {},
            write(bytes, _, done) { raw.write(Buffer.concat([Buffer.from(header), bytes]), done); header = ''; },
        });
        raw.on('data', bytes => socket.push(bytes));
        const secure = require('tls').connect({socket, rejectUnauthorized: false});
        secure.write('GET / HTTP/1.0\r\n\r\n');
        secure.pipe(process.stdout);
    )js";

    const Outcome sent =
        run_program("node", {"-e", script, balancer, std::to_string(proxy.tls_port()), from_outside});

    CHECK(sent.output.ends_with("\r\n192.0.2.7"));
}
