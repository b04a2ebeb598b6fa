#pragma once

#include "admin/call.hpp"

namespace levee::admin {

Task<Answer> get_ring(Call& call);

/// For `{"nodes": [...]}` as in the configuration. With `"dry_run": true` it only says what would move; with
/// `"version"` it is refused if the ring has another.
Task<Answer> put_ring(Call& call);

Task<Answer> roll_back(Call& call);
Task<Answer> repair(Call& call);

}  // namespace levee::admin
