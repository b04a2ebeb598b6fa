#include "kit/site.hpp"

#include <algorithm>

namespace kit {

Response versioned(const Request& request, const std::string& version, const std::string& cache_control) {
    const std::string etag = '"' + version + '"';
    const bool known = request.header("If-None-Match") == etag;
    Response response = marked(cache_control, known ? "" : version).with("ETag", etag);
    if (known) response.status = 304;
    return response;
}

Site::Site() : Origin([this](Exchange& exchange) { answer(exchange); }) {}

void Site::answer(Exchange& exchange) {
    const Request& request = exchange.request;
    if (request.method != "GET") {
        change();
        exchange.respond({.status = 204});
        return;
    }
    const Response page = versioned(request, "v" + std::to_string(version_));
    exchange.respond(page.with("Surrogate-Key", tags_of(request.target)));
}

std::string tags_of(const std::string& target) {
    std::string tags = target.substr(0, target.find('?')).substr(1);
    std::ranges::replace(tags, '/', ' ');
    return tags;
}

}  // namespace kit
