#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include "kit/descriptor.hpp"

namespace kit {

using Arguments = std::vector<std::string>;

/// A child process. It dies with this object, or with the thread that started it.
class Process {
public:
    Process(const std::string& program, const Arguments& arguments);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() { kill(); }

    pid_t pid() const { return pid_; }
    bool running();

    /// All that it has written to stdout and stderr.
    std::string log() const;
    /// Waits for a line with this text and returns the rest of it. Throws if the process ends without one.
    std::string await_log(std::string_view text);

    void signal(int number);
    /// Returns once it has stopped running.
    void freeze();
    void resume();

    /// These return the exit code, or 128 plus the signal that ended it. A process that outlasts the kit's
    /// patience is killed.
    int wait();
    int stop();
    int kill();

private:
    void reap(int options);

    Descriptor log_;
    pid_t pid_;
    std::optional<int> exit_code_;
};

/// A folder that is removed with this object.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    const std::string& path() const { return path_; }
    /// Returns the file's path.
    std::string write(const std::string& name, std::string_view content) const;

private:
    std::string path_;
};

}  // namespace kit
