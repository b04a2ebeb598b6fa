#pragma once

#include "admin/call.hpp"

namespace levee::admin {

Task<Answer> get_health(Call& call);

}  // namespace levee::admin
