#include "cache/existence.hpp"

#include "http/url.hpp"
#include "policy/key.hpp"

namespace levee::cache {
namespace {

struct Id {
    fleet::Filter* filter = nullptr;
    std::string text;
};

/// The last parameter of the route's path.
Id id_in(const Cache& cache, const policy::Route& route, std::string_view path) {
    if (route.exists_in.empty()) return {};
    const policy::Parameters parameters = parameters_of(route, path);
    if (parameters.empty()) return {};
    return {cache.filters.find(route.exists_in), parameters.back().second};
}

}  // namespace

bool asks_for_absent_id(const Worker& worker, const policy::Inquiry& inquiry) {
    if (inquiry.route->exists_in.empty() || inquiry.bypass == policy::Bypass::ambiguous_path ||
        inquiry.bypass == policy::Bypass::method || inquiry.bypass == policy::Bypass::method_override) {
        return false;
    }
    const Id id = id_in(worker.cache, *inquiry.route, inquiry.request.path());
    return id.filter != nullptr && id.filter->rules_out(id.text, worker.shared.enabled());
}

Task<bool> note_created(Worker& worker, const policy::Inquiry& inquiry, const http::Response& response) {
    const http::Url url = policy::split_key(inquiry.key);
    const std::string_view location = response.fields.find("Location").value_or(url.target);
    // Behind a proxy, a backend may well name itself by another host.
    const std::optional<http::Url> absolute = http::split_url(location);
    const std::string target =
        absolute ? std::string(absolute->target) : http::resolve_on_host(location, url).value_or("");
    const std::string_view path = http::before(http::before(target, '#'), '?');
    const Id id = id_in(worker.cache, *find_route(*inquiry.routes, url.host, path).route, path);
    if (id.filter == nullptr) co_return true;
    std::vector<std::uint64_t> ids{fleet::Filter::hash_of(id.text)};
    const fleet::Filter::Added added = co_await id.filter->add(worker.base(), std::move(ids));
    co_return added != fleet::Filter::Added::unknown;
}

}  // namespace levee::cache
