#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

/// What the configuration takes from the process's surroundings.
namespace levee::config {

/// Replaces `${NAME}` and `${NAME:-default}` from the environment, and `$${` with `${`.
/// Throws an Error that does not yet say where the text stands.
std::string expand_variables(std::string_view text);

/// The tightest cgroup v2 quota on this process, rounded up to whole CPUs. `root` holds `proc` and `sys`.
std::optional<std::size_t> cpu_quota(const std::filesystem::path& root);

/// The CPUs that affinity and quota leave to this process.
std::size_t usable_cpus();

}  // namespace levee::config
