#pragma once

#include <string>
#include <string_view>

/// A head in about half the room: a byte stands for the usual start of each line. It never leaves the
/// process, so the phrases may change with any release.
namespace levee::store::shorthand {

void shorten(std::string& out, std::string_view head);
void expand(std::string& out, std::string_view shortened);

}  // namespace levee::store::shorthand
