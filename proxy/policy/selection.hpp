#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/coding.hpp"
#include "http/date.hpp"
#include "policy/inquiry.hpp"

namespace levee::policy {

/// What a request's conditions and range take from a stored response.
struct Selection {
    enum class Kind : std::uint8_t { whole, not_modified, range, unsatisfiable };
    Kind kind = Kind::whole;
    std::uint64_t first = 0;  ///< Of a range.
    std::uint64_t count = 0;
};

/// `shown` is a stored head, and `size` its body's, if that is known yet. Allocates nothing.
/// Several ranges, a malformed one, or one of a body of unknown size select the whole.
Selection select(const Inquiry& inquiry, std::string_view shown, std::optional<std::uint64_t> size, Time now);

/// Appends the status line and fields that answer with that selection, and returns their status. A coding
/// other than identity weakens the ETag and adds Content-Encoding. Allocates nothing, except to grow `out`.
int write_selected_head(std::string& out, std::string_view shown, const Selection& selection,
                        std::uint64_t size, http::Coding coding);

}  // namespace levee::policy
