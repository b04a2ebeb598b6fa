#include "kit/purging.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

using Names = std::vector<std::string>;

const std::string from_loopback = "purge: {allow: 127.0.0.0/8}\n";
const Names pages{"/", "/node:1", "/node:12", "/blog/cat_1", "/blog/cat_1?page=2", "/blog/cat_12"};

/// The status of the request, and the pages that it purged.
std::pair<int, Names> effect_of(const Request& request, Site& origin, const Proxy& proxy) {
    const Responses before = get_each(proxy, pages);
    const std::size_t fetches = origin.fetches();
    origin.change();
    const int status = proxy.ask(request).status;
    CHECK(origin.fetches() == fetches);
    Names purged;
    for (std::size_t index = 0; index < pages.size(); ++index) {
        if (proxy.get(pages[index]).body != before[index].body) purged.push_back(pages[index]);
    }
    return {status, purged};
}

}  // namespace

TEST_CASE("the purge requests of existing plugins work unchanged", "[purge][plugins]") {
    const Names two_tags{"/node:1", "/blog/cat_12"};
    const Names blog(pages.begin() + 3, pages.end());
    const std::vector<std::tuple<std::string, Request, Names>> clients{
        {"WordPress", {"PURGE", "/blog/cat_1", {{"X-Purge-Method", "default"}}}, {"/blog/cat_1"}},
        {"WordPress, a folder", {"PURGE", "/blog/.*", {{"X-Purge-Method", "regex"}}}, blog},
        {"WordPress, all", {"PURGE", "/.*", {{"X-Purge-Method", "regex"}}}, pages},
        {"WordPress, another site", {"PURGE", "/.*", {{"X-Purge-Method", "regex"}, {"Host", "other"}}}, {}},
        {"Wagtail", {"PURGE", "/blog/cat_1?page=2"}, {"/blog/cat_1?page=2"}},
        {"Drupal", {"BAN", "/", {{"Cache-Tags", "node:1|cat_12"}}}, two_tags},
        {"Drupal", {"BAN", "/", {{"Purge-Cache-Tags", "node:1|cat_12"}}}, two_tags},
        {"Magento",
         {"PURGE", "/", {{"X-Magento-Tags-Pattern", "((^|,)node:1(,|$))|((^|,)cat_12(,|$))"}}},
         two_tags},
        {"Magento, all", {"PURGE", "/", {{"X-Magento-Tags-Pattern", ".*"}}}, pages},
        {"FOSHttpCache", {"PURGE", "http://site.test/node:1"}, {"/node:1"}},
        {"FOSHttpCache", {"PURGEKEYS", "/", {{"xkey-purge", "node:1 cat_12"}}}, two_tags},
        {"FOSHttpCache", {"PURGEKEYS", "/", {{"xkey-softpurge", "node:1 cat_12"}}}, two_tags},
        {"FOSHttpCache", {"BAN", "/", {{"X-Cache-Tags", "(^|,)(node\\:1|cat_12)(,|$)"}}}, two_tags},
        {"FOSHttpCache",
         {"BAN", "/", {{"X-Host", ".*"}, {"X-Url", "^/blog/"}, {"X-Content-Type", ".*"}}},
         blog},
        {"API Platform", {"PURGE", "/", {{"xkey", "node:1 cat_12"}}}, two_tags},
        {"API Platform", {"PURGE", "/", {{"Surrogate-Key", "node:1, cat_12"}}}, two_tags},
    };
    Site origin;
    Proxy proxy(origin, from_loopback);

    for (const auto& [client, request, expected] : clients) {
        CAPTURE(client, request.method, request.target);
        const auto [status, purged] = effect_of(request, origin, proxy);
        CHECK(status == 200);
        CHECK(purged == expected);
    }
}

TEST_CASE("xkey-softpurge keeps the validators", "[purge][plugins]") {
    Site origin;
    Proxy proxy(origin, from_loopback);
    proxy.get("/news");

    CHECK(proxy.ask({"PURGEKEYS", "/", {{"xkey-softpurge", "news"}}}).status == 200);

    CHECK(proxy.get("/news").verdict() == "fwd=stale; fwd-status=304; stored");
}

TEST_CASE("a pattern that cannot be honoured is refused and purges nothing", "[purge][plugins]") {
    const std::vector<Request> requests{
        {"PURGE", "/.*/cat_1", {{"X-Purge-Method", "regex"}}},
        {"PURGE", "/", {{"X-Magento-Tags-Pattern", "((^|,)node:1(,|$))|cat_[0-9]+"}}},
        {"BAN", "/", {{"X-Url", "\\.css$"}}},
        {"BAN", "/", {{"X-Url", ".*"}, {"X-Content-Type", "text/html"}}},
        {"BAN", "/", {{"Cache-Tags", ""}}},
        {"BAN", "/"},
        {"PURGEKEYS", "/"},
    };
    Site origin;
    Proxy proxy(origin, from_loopback);

    for (const Request& request : requests) {
        CAPTURE(request.method, request.target);
        const auto [status, purged] = effect_of(request, origin, proxy);
        CHECK(status == 400);
        CHECK(purged.empty());
    }
    CHECK(contains(proxy.ask(requests[1]).body, "X-Magento-Tags-Pattern"));
}

TEST_CASE("a purge request needs an allowed address or the token", "[purge][plugins]") {
    const std::string token = "purge: {token: sesame}";
    const std::string behind_front = "{trusted_proxies: 127.0.0.1, purge: {allow: 10.0.0.0/8}}";
    const auto [settings, fields, allowed] = GENERATE_REF(table<std::string, Fields, bool>({
        {"", {}, false},
        {"", {{"Authorization", "Bearer "}}, false},
        {"routes: [{path: /*, bypass: true}]", {}, false},
        {token, {{"Authorization", "Bearer sesame"}}, true},
        {token, {{"Authorization", "Bearer barley"}}, false},
        {"purge: {allow: 10.0.0.0/8}", {{"X-Forwarded-For", "10.0.0.1"}}, false},
        {from_loopback, {{"X-Forwarded-For", "192.0.2.1"}}, false},
        {behind_front, {{"X-Forwarded-For", "10.0.0.1"}}, true},
        {behind_front, {{"X-Forwarded-For", "10.0.0.1, 192.0.2.1"}}, false},
        {behind_front, {{"X-Forwarded-For", ""}}, false},
    }));
    CAPTURE(settings, field_value(fields, "X-Forwarded-For"));
    Site origin;
    Proxy proxy(origin, settings);

    for (const std::string method : {"PURGE", "BAN", "PURGEKEYS"}) {
        Request request{method, "/", fields};
        request.fields.push_back({"xkey", method});
        const Response answer = proxy.ask(request);
        CHECK(answer.status == (allowed ? 200 : 403));
        CHECK(contains(answer.body, allowed ? "Purged" : "purge.allow"));
    }
    CHECK(proxy.metric("levee_purge_records") == (allowed ? 3 : 0));
    CHECK(origin.fetches() == 0);
}

TEST_CASE("the body of a purge request is not taken for another request", "[purge][plugins]") {
    Site origin;
    Proxy proxy(origin, from_loopback);
    Client client(proxy);
    client.get("/");
    origin.change();

    client.send({.method = "PURGE", .body = "GET /unmeant HTTP/1.1\r\nHost: site.test\r\n\r\n"});
    const Response answer = client.receive();

    CHECK(answer.status == 200);
    CHECK((answer.header("Connection") == "close" ? proxy.get("/") : client.get("/")).body == "v2");
    CHECK(origin.last_request().target == "/");
    CHECK(origin.fetches() == 2);
}

TEST_CASE("every tag header works, and none reaches a client", "[purge][plugins]") {
    const std::vector<Field> headers{
        {"Surrogate-Key", "a b"},    {"xkey", "a b"},
        {"Cache-Tag", "a, b"},       {"Cache-Tags", "a b"},
        {"Purge-Cache-Tags", "a b"}, {"X-Cache-Tags", "a,b"},
        {"X-Magento-Tags", "a,b"},
    };
    Origin origin([&](Exchange& exchange) {
        const auto& [name, tags] = headers.at(std::stoul(exchange.request.target.substr(1)));
        exchange.respond(cacheable().with(name, tags).with(name, "c"));
    });
    Proxy proxy(origin);

    for (std::size_t index = 0; index < headers.size(); ++index) {
        const std::string& name = headers[index].name;
        const std::string target = "/" + std::to_string(index);
        CAPTURE(name);
        CHECK_FALSE(proxy.ask({"POST", target}).has(name));
        CHECK_FALSE(proxy.get(target).has(name));
        for (const std::string tag : {"a", "b", "c"}) {
            CHECK_FALSE(proxy.get(target).has(name));
            purge(proxy, R"("tags": [")" + tag + R"("])");
            CHECK(proxy.get(target).verdict() == stored);
        }
    }
}
