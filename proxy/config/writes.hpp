#pragma once

#include "config/config.hpp"
#include "config/section.hpp"

namespace levee::config {

Section<Writes> writes_section();
Section<Filters> filters_section();

/// What a route may hold.
Section<policy::WriteRules> write_rules_section();

/// The route's `flush_to` or `batch_to`, or nothing.
std::string internal_path_of(const policy::WriteRules& rules);

}  // namespace levee::config
