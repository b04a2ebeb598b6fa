#pragma once

#include "admin/call.hpp"

namespace levee::admin {

/// For any of `{"urls": [], "prefixes": [], "tags": [], "all": true}`, and `"soft": true`.
Task<Answer> purge(Call& call);

}  // namespace levee::admin
