#pragma once

#include "admin/call.hpp"

namespace levee::admin {

/// The counts that the dashboard and `levee top` turn into rates.
Task<Answer> get_status(Call& call);

}  // namespace levee::admin
