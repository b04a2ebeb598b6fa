#include "kit/message.hpp"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <random>
#include <sstream>
#include <stdexcept>

namespace kit {
namespace {

bool is_named(const Field& field, std::string_view name) {
    return std::ranges::equal(field.name, name, [](unsigned char a, unsigned char b) {
        return std::tolower(a) == std::tolower(b);
    });
}

std::vector<std::string> cache_status_parameters(const Response& response) {
    std::istringstream status(response.header("Cache-Status"));
    std::string part;
    if (!std::getline(status, part, ';') || part != "levee") {
        throw std::runtime_error("a " + std::to_string(response.status) + " has the Cache-Status '" +
                                 status.str() + "'");
    }
    std::vector<std::string> parameters;
    while (std::getline(status >> std::ws, part, ';')) parameters.push_back(part);
    return parameters;
}

std::string cache_status_value(const Response& response, std::string_view prefix) {
    for (const std::string& parameter : cache_status_parameters(response)) {
        if (parameter.starts_with(prefix)) return parameter.substr(prefix.size());
    }
    return {};
}

}  // namespace

bool has_field(const Fields& fields, std::string_view name) {
    return std::ranges::any_of(fields, [&](const Field& field) { return is_named(field, name); });
}

std::string field_value(const Fields& fields, std::string_view name) {
    std::string joined;
    for (const Field& field : fields) {
        if (is_named(field, name)) joined += (joined.empty() ? "" : ", ") + field.value;
    }
    return joined;
}

Response Response::with(std::string name, std::string value) const {
    Response extended = *this;
    extended.fields.push_back({std::move(name), std::move(value)});
    return extended;
}

std::string Response::verdict() const {
    std::string joined;
    for (const std::string& parameter : cache_status_parameters(*this)) {
        if (!parameter.starts_with("ttl=")) joined += (joined.empty() ? "" : "; ") + parameter;
    }
    return joined;
}

std::string Response::detail() const {
    return cache_status_value(*this, "detail=");
}

int Response::ttl() const {
    const std::string seconds = cache_status_value(*this, "ttl=");
    if (seconds.empty()) throw std::runtime_error("no ttl in '" + header("Cache-Status") + "'");
    return std::stoi(seconds);
}

Response marked(const std::string& cache_control, std::string body) {
    const Response response{.body = std::move(body)};
    return cache_control.empty() ? response : response.with("Cache-Control", cache_control);
}

Response cacheable(std::string body) {
    return marked("public, max-age=1000", std::move(body));
}

std::string noise(std::size_t size) {
    // A word at a time, since scenarios want megabytes from an unoptimised build.
    std::mt19937_64 random(size);
    std::vector<std::uint64_t> words(size / sizeof(std::uint64_t) + 1);
    std::ranges::generate(words, random);
    return {reinterpret_cast<const char*>(words.data()), size};
}

}  // namespace kit
