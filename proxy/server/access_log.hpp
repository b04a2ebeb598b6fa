#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace levee::server {

/// Takes lines from the workers and writes them on a thread of its own. When that falls behind, lines are
/// dropped and counted: a slow disk or a full pipe never holds up a request.
class AccessLog {
public:
    AccessLog();
    AccessLog(const AccessLog&) = delete;

    /// Waits a moment for what is left.
    ~AccessLog();

    /// From now on to this file, `stdout`, or nowhere if it is empty. The same path is opened anew, which is
    /// how a log is rotated. Throws std::runtime_error.
    void open(const std::string& path);

    void write(std::string_view lines);
    std::uint64_t dropped_lines() const;

private:
    struct Shared;
    const std::shared_ptr<Shared> shared_;
};

}  // namespace levee::server
