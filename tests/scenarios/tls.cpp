#include "kit/tls.hpp"

#include <filesystem>

#include "kit/files.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

int reload(const Proxy& proxy) {
    return proxy.admin().ask({"POST", "/reload", {{"Content-Type", "application/json"}}, "{}"}).status;
}

/// What OpenSSL says about a connection that carries one request.
std::string handshake(const SecureProxy& proxy, const std::string& options) {
    const std::string request = R"(printf 'GET / HTTP/1.0\r\n\r\n')";
    return run_program("sh", {"-c", request + " | openssl s_client -ign_eof -connect 127.0.0.1:" +
                                        std::to_string(proxy.tls_port()) + " " + options})
        .output;
}

std::string origin_at(const std::string& url, const std::string& tls_keys = "") {
    return "origin: {urls: ['" + url + "'], tls: {" + tls_keys + "}}";
}

std::string https_url(const Bridge& bridge) {
    return "https://127.0.0.1:" + std::to_string(bridge.port());
}

std::string trusting(const Certificate& authority, const std::string& name) {
    return "ca: " + authority.file() + ", name: " + name;
}

/// A Redis that speaks TLS on a second port.
struct SecureRedis {
    Nodes nodes() const { return {{"a", "rediss://" + port.address()}}; }

    Certificate certificate{"redis.test"};
    Port port;
    Redis server{
        {.settings = {"--tls-port", std::to_string(port.number()), "--tls-cert-file", certificate.file(),
                      "--tls-key-file", certificate.key_file(), "--tls-auth-clients", "no"}}};
};

}  // namespace

TEST_CASE("a client gets the certificate for the name that it asks for", "[tls]") {
    Origin origin(cacheable());
    const Certificate first("first.test");
    const Certificate second("second.test");
    SecureProxy proxy(origin, first, "", "certificates: [{" + second.keys() + "}]");

    CHECK(proxy.curl(first, "/").output == "hello");
    CHECK(proxy.curl(second, "/").output == "hello");
    CHECK(contains(handshake(proxy, "-servername unknown.test"), "first.test"));
    CHECK(contains(handshake(proxy, "-noservername"), "first.test"));
}

TEST_CASE("a TLS session is resumed, even after a reload", "[tls]") {
    const std::string version = GENERATE("-tls1_2", "-tls1_3");
    const std::string name = GENERATE("first.test", "second.test");
    const std::string options = version + " -servername " + name;
    CAPTURE(options);
    Origin origin(cacheable());
    const Certificate first("first.test");
    const Certificate second("second.test");
    SecureProxy proxy(origin, first, "", "certificates: [{" + second.keys() + "}]");
    const Scratch folder;
    const std::string session = folder.path() + "/session";

    CHECK(contains(handshake(proxy, options + " -sess_out " + session), "New, TLS"));
    CHECK(contains(handshake(proxy, options + " -sess_in " + session), "Reused, TLS"));
    REQUIRE(reload(proxy) == 200);
    CHECK(contains(handshake(proxy, options + " -sess_in " + session), "Reused, TLS"));
}

TEST_CASE("a reload takes up a renewed certificate, and keeps the open connections", "[tls]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);
    const Bridge secure = Bridge::into(proxy);
    Client client(secure);
    client.get("/");
    certificate.renew();
    REQUIRE(contains(proxy.curl("/").output, "certificate"));

    REQUIRE(reload(proxy) == 200);

    CHECK(proxy.curl("/").output == "hello");
    CHECK(client.get("/").verdict() == memory_hit);
}

TEST_CASE("a reload refuses a key that is not the certificate's, and keeps the old pair", "[tls]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);
    std::filesystem::copy_file(Certificate().key_file(), certificate.key_file(),
                               std::filesystem::copy_options::overwrite_existing);

    CHECK(reload(proxy) >= 400);

    CHECK(contains(proxy.process().await_log("nothing was reloaded"), certificate.key_file()));
    CHECK(proxy.curl("/").output == "hello");
}

TEST_CASE("check names a certificate file that cannot be used", "[tls]") {
    const Scratch folder;
    const std::string file = folder.write("site.pem", "not a certificate");
    const std::string config =
        folder.write("levee.yaml", "origin: 127.0.0.1:1\ntls: {certificate: " + file + "}");

    const Outcome checked = run_program(levee_binary(), {"check", config});

    CHECK(checked.exit_code == 1);
    CHECK(contains(checked.output, "cannot use " + file + " as a PEM certificate"));
}

TEST_CASE("plain HTTP on the TLS port is turned away", "[tls]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);

    const Response response = Endpoint(proxy.tls_port()).get("/");

    CHECK(response.status == 400);
    CHECK(contains(response.body, "https://"));
    CHECK(origin.fetches() == 0);
}

TEST_CASE("a client that never begins its handshake is dropped", "[tls]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate, "clients: {head_timeout: 1s}");

    CHECK(Client(Endpoint(proxy.tls_port())).sees_close());
}

TEST_CASE("a client that asks to renegotiate is dropped at once", "[tls]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate, "clients: {idle_timeout: 1h, head_timeout: 1h}");
    const std::string script = R"js(
        const options = {host: '127.0.0.1', port: process.argv[1], rejectUnauthorized: false, maxVersion: 'TLSv1.2'};
        const socket = require('tls').connect(options, () => socket.renegotiate({}, () => console.log('renewed')));
        socket.on('error', () => {}).on('close', () => console.log('closed')).resume();
    )js";

    CHECK(run_program("node", {"-e", script, std::to_string(proxy.tls_port())}).output == "closed\n");
}

TEST_CASE("a TLS 1.3 client may renew its keys, and the proxy's, between requests", "[tls]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);
    // Neither Python nor Node.js has a call for it.
    const std::string script = R"py(
import ctypes, socket, sys
ssl = ctypes.CDLL("libssl.so.3")
for call in ssl.TLS_client_method, ssl.SSL_CTX_new, ssl.SSL_new:
    call.restype = ctypes.c_void_p
context = ctypes.c_void_p(ssl.SSL_CTX_new(ctypes.c_void_p(ssl.TLS_client_method())))
client = ctypes.c_void_p(ssl.SSL_new(context))
connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
assert ssl.SSL_set_fd(client, connection.fileno()) == 1 and ssl.SSL_connect(client) == 1
request, answer = b"HEAD / HTTP/1.1\r\nHost: site\r\n\r\n", ctypes.create_string_buffer(4096)
for updates in 1, 20:
    for _ in range(updates):
        assert ssl.SSL_key_update(client, 1) == 1 and ssl.SSL_do_handshake(client) == 1
    assert ssl.SSL_write(client, request, len(request)) > 0 and ssl.SSL_read(client, answer, len(answer)) > 0
    print(answer.value.split()[1].decode())
)py";

    CHECK(run_program("python3", {"-c", script, std::to_string(proxy.tls_port())}).output == "200\n200\n");
}

TEST_CASE("TLS announces its end to an idle client", "[tls]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate, "clients: {idle_timeout: 200ms}");
    const std::string address = "127.0.0.1:" + std::to_string(proxy.tls_port());

    const Outcome client = run_program("openssl", {"s_client", "-ign_eof", "-state", "-connect", address});

    CHECK(contains(client.output, "read:warning:close notify"));
}

TEST_CASE("and to an origin, whether its connection was idle or cannot be used again", "[tls]") {
    Origin unused(cacheable());
    const Certificate certificate;
    const std::string script = R"py(
import socket, ssl, sys
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.options &= ~getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
context.load_cert_chain(sys.argv[1], sys.argv[2])
listener = socket.create_server(("127.0.0.1", 0))
print("port", listener.getsockname()[1], flush=True)
peer = context.wrap_socket(listener.accept()[0], server_side=True, suppress_ragged_eofs=False)
peer.recv(10000)
peer.sendall(f"HTTP/1.1 204 No Content\r\nConnection: {sys.argv[3]}\r\n\r\n".encode())
sys.exit(len(peer.recv(1)))
)py";
    Process origin("python3", {"-c", script, certificate.file(), certificate.key_file(),
                               GENERATE("close", "keep-alive")});
    Proxy proxy(unused, "origin: {idle_timeout: 200ms, urls: ['https://127.0.0.1:" +
                            origin.await_log("port ") + "'], tls: {" + trusting(certificate, site) + "}}");

    CHECK(proxy.get("/").status == 204);
    CHECK(origin.wait() == 0);
}

TEST_CASE("https has entries of its own, and the origin is told the scheme", "[tls]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(cacheable(exchange.request.header("X-Forwarded-Proto")));
    });
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);

    CHECK(proxy.get("/").body == "http");
    CHECK(proxy.curl("/", {"--http1.1", "--header", "X-Forwarded-Proto: http"}).output == "https");
    CHECK(proxy.curl("/", {"--http2"}).output == "https");
    CHECK(origin.fetches() == 2);
}

TEST_CASE("over TLS, a reader that stalls gets all of a large body and delays nobody", "[tls]") {
    const std::string body = noise(beyond_buffers);
    Origin origin(cacheable(body));
    const Certificate certificate;
    SecureProxy proxy(origin, certificate, "workers: 1");
    const Bridge secure = Bridge::into(proxy);
    Client stalled(secure);
    stalled.send({});
    stalled.receive_head();

    CHECK((secure.get("/").body == body));
    CHECK((stalled.read_body() == body));
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a large upload passes through TLS on both sides", "[tls]") {
    Origin origin([](Exchange& exchange) { exchange.respond({.body = exchange.request.body}); });
    const Certificate certificate;
    const Bridge secure_origin = Bridge::from_tls(certificate, origin);
    SecureProxy proxy(origin, certificate, origin_at(https_url(secure_origin), trusting(certificate, site)));
    const std::string body = noise(beyond_buffers);

    CHECK((Bridge::into(proxy).ask({.method = "POST", .body = body}).body == body));
}

TEST_CASE("a WebSocket over TLS carries bytes, and each side's end", "[tls]") {
    const Fields upgrade{{"Connection", "Upgrade"}, {"Upgrade", "websocket"}};
    Origin origin([&](Exchange& exchange) {
        exchange.write_raw(serialize({"HTTP/1.1 101 Switching Protocols", upgrade}));
        exchange.write_raw("heard " + exchange.socket().read(unlimited));
        exchange.close();
    });
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);
    const Bridge secure = Bridge::into(proxy);
    Client client(secure);
    REQUIRE(client.get("/", upgrade).status == 101);

    client.send_raw("ping");
    client.socket().finish_writing();

    CHECK(client.socket().read(unlimited) == "heard ping");
}

TEST_CASE("a connection to an https origin is verified, and used again", "[tls]") {
    Origin origin(echo_target);
    const Certificate certificate("origin.test");
    const Bridge secure = Bridge::from_tls(certificate, origin);
    Proxy proxy(origin, origin_at(https_url(secure), trusting(certificate, "origin.test")));

    CHECK(get_each(proxy, {"/a", "/b"}).bodies() == Tally{{"/a", 1}, {"/b", 1}});
    CHECK(origin.connections() == 1);
}

TEST_CASE("an origin that cannot prove its name gets no request, and the log says why", "[tls]") {
    Origin origin(cacheable());
    const Certificate certificate("origin.test");
    const Bridge secure = Bridge::from_tls(certificate, origin);
    const auto check_refused = [&](const std::string& tls_keys, const std::string& cause) {
        Proxy proxy(origin, origin_at(https_url(secure), tls_keys));
        CHECK(proxy.get("/").status == 502);
        CHECK(contains(proxy.process().await_log("certificate verify failed"), cause));
    };

    check_refused(trusting(certificate, "other.test"), "hostname mismatch");
    check_refused("ca: " + certificate.file(), "IP address mismatch");
    check_refused("name: origin.test", "self-signed certificate");
    CHECK(origin.fetches() == 0);
}

TEST_CASE("proxies share entries through a Redis that speaks TLS", "[tls]") {
    const std::string body = noise(2 * mebibyte);
    Origin origin(cacheable(body));
    SecureRedis redis;
    Fleet fleet(2, origin, redis.nodes(),
                "redis: {tls: {" + trusting(redis.certificate, "redis.test") + "}}");

    CHECK(fleet[0].get("/").verdict() == stored);
    CHECK((fleet[1].get("/").body == body));
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a Redis that cannot prove its name is not used, and the log says why", "[tls]") {
    Origin origin(cacheable());
    SecureRedis redis;
    const auto check_refused = [&](const std::string& tls_keys, const std::string& cause) {
        Proxy proxy(origin, redis.nodes(), "redis: {tls: {" + tls_keys + "}}");
        CHECK(proxy.get("/").body == "hello");
        CHECK(contains(proxy.process().await_log("certificate verify failed"), cause));
    };

    check_refused(trusting(redis.certificate, "other.test"), "hostname mismatch");
    check_refused("name: redis.test", "self-signed certificate");
    CHECK(redis.server.keys("*").empty());
}

TEST_CASE("clients and the origin may be on IPv6", "[addresses]") {
    Origin origin(cacheable());
    const Bridge ipv6 = Bridge::from_ipv6(origin);
    const Certificate certificate;
    Proxy proxy(origin, "tls: {listen: '[::1]:0', " + certificate.keys() + "}\n" +
                            origin_at("http://[::1]:" + std::to_string(ipv6.port())));
    const std::string url = proxy.process().await_log("listening on https://");

    CHECK(run_program("curl", {"--disable", "--silent", "--noproxy", "*", "--insecure", "https://" + url})
              .output == "hello");
    CHECK(origin.last_request().header("X-Forwarded-For") == "::1");
    CHECK(origin.last_request().header("Host") == url);
}

TEST_CASE("the origin may be on a Unix socket", "[addresses]") {
    Origin origin(echo_target);
    const Scratch folder;
    const std::string path = folder.path() + "/origin.sock";
    const Bridge local = Bridge::from_unix(path, origin);
    Proxy proxy(origin, origin_at("unix:" + path));

    CHECK(get_each(proxy, {"/a", "/b"}).bodies() == Tally{{"/a", 1}, {"/b", 1}});
    CHECK(origin.last_request().header("Host") == site);
}
