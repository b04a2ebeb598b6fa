#pragma once

#include "admin/call.hpp"

namespace levee::admin {

/// PUT replaces the filter and POST adds to it. The body has one id a line.
Task<Answer> change_filter(Call& call);

}  // namespace levee::admin
