#include "policy/tags.hpp"

namespace levee::policy {

bool is_tag_field(std::string_view name) {
    return http::is_one_of(name, "surrogate-key", "xkey", "cache-tag", "cache-tags", "x-cache-tags",
                           "purge-cache-tags", "x-magento-tags");
}

void split_tags(std::string_view list, std::vector<std::string_view>& tags) {
    while (!list.empty()) {
        const std::string_view tag = list.substr(0, list.find_first_of(", \t"));
        if (!tag.empty()) tags.push_back(tag);
        list.remove_prefix(std::min(tag.size() + 1, list.size()));
    }
}

std::vector<std::string_view> tags_of(const http::Fields& response) {
    std::vector<std::string_view> tags;
    for (const http::Field& field : response) {
        if (is_tag_field(field.name)) split_tags(field.value, tags);
    }
    return tags;
}

}  // namespace levee::policy
