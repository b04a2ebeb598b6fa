#pragma once

#include "admin/call.hpp"

namespace levee::admin {

/// What the write nodes have yet to deliver, summed over them.
Task<Answer> get_queue(Call& call);

Task<Answer> get_dead_letters(Call& call);

/// At `/queue/retry` and `/queue/drop`, for `{"ids": [...]}` or `{"all": true}`.
Task<Answer> settle_dead_letters(Call& call);

}  // namespace levee::admin
