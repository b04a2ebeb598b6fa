#pragma once

#include <string_view>
#include <vector>

#include "http/message.hpp"

namespace levee::policy {

bool is_tag_field(std::string_view name);

/// Appends the tags in a list. Backends separate them with spaces or with commas, so both do.
void split_tags(std::string_view list, std::vector<std::string_view>& tags);

std::vector<std::string_view> tags_of(const http::Fields& response);

}  // namespace levee::policy
