#include "kit/resharding.hpp"

#include <stdexcept>

#include <boost/json/serialize.hpp>

namespace kit {

std::string stuck_in(const std::string& state) {
    return state == "syncing" ? "resharding: {copy_rate: 10/s}\n" : "resharding: {switch_for: 10m}\n";
}

Nodes nodes_of(Ring& ring, const std::string& names) {
    Nodes nodes;
    for (const char name : names) nodes.push_back(ring.named({name}).node());
    return nodes;
}

Response put_ring(const Proxy& proxy, const Nodes& nodes) {
    boost::json::array list;
    for (const Node& node : nodes)
        list.push_back({{"name", node.name}, {"url", node.url}, {"weight", node.weight}});
    return proxy.admin().ask(
        {.method = "PUT", .target = "/ring", .body = R"({"nodes":)" + boost::json::serialize(list) + "}"});
}

Response post(const Proxy& proxy, const std::string& admin_path) {
    return proxy.admin().ask({.method = "POST", .target = admin_path});
}

std::string ring_says(const Proxy& proxy, const std::string& pointer) {
    const Json ring = admin_json(proxy, "/ring");
    boost::system::error_code error;
    const Json* value = ring.find_pointer(pointer, error);
    if (value == nullptr) return "";
    return value->is_string() ? text(*value) : boost::json::serialize(*value);
}

void await_ring(const Proxy& proxy, const std::string& pointer, const std::string& value) {
    if (!eventually([&] { return ring_says(proxy, pointer) == value; }))
        throw std::runtime_error(pointer + " is not " + value + " in " + ring_says(proxy, ""));
}

void await_end_of_syncing(const Proxy& proxy) {
    if (!eventually([&] { return ring_says(proxy, "/state") != "syncing"; }))
        throw std::runtime_error("the ring is still syncing: " + ring_says(proxy, ""));
}

std::string members(const Proxy& proxy) {
    const Json ring = admin_json(proxy, "/ring");
    std::string names;
    for (const Json& node : ring.at("nodes").as_array()) names += text(node.at("name"));
    return names;
}

std::string outcome(const Proxy& proxy) {
    await_end_of_syncing(proxy);
    await_ring(proxy, "/state", "active");
    return ring_says(proxy, "/last_change");
}

Deployment::Deployment(const std::string& settings, std::size_t page_count)
    : pages(numbered("/page/", page_count)), first(start_proxy(settings)) {
    get_each(first, pages);
    ring.await_entries(page_count);
}

Proxy Deployment::start_proxy(const std::string& settings) {
    return {origin, nodes_of(ring, "abc"), memory_off + brief_touch + etcd.settings() + settings};
}

void Deployment::change_to(const std::string& names) {
    const Response answer = put_ring(first, nodes_of(ring, names));
    if (answer.status != 202) throw std::runtime_error("the change was refused: " + answer.body);
}

void Deployment::change_to(const std::string& names, const std::string& state) {
    change_to(names);
    if (state == "switching") await_end_of_syncing(first);
    await_ring(first, "/change/doing", state == "syncing" ? "copying" : "reading from the new nodes");
}

Load Deployment::load(const Proxy& proxy) const {
    return {proxy, numbered("/page/", pages.size() / 2)};
}

std::size_t Deployment::refetched(const Proxy& proxy) const {
    if (get_each(proxy, pages).statuses() != Tally{{"200", pages.size()}})
        throw std::runtime_error("a page was not served");
    return origin.fetches() - pages.size();
}

}  // namespace kit
