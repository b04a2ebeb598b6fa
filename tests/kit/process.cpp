#include "kit/process.hpp"

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "kit/wait.hpp"

namespace kit {
namespace {

Descriptor open_log() {
    Descriptor log(checked(::memfd_create("log", MFD_CLOEXEC), "memfd_create"));
    checked(::fcntl(log.get(), F_SETFL, O_APPEND), "fcntl");
    return log;
}

pid_t spawn(const std::string& program, Arguments arguments, const Descriptor& log) {
    arguments.insert(arguments.begin(), program);
    std::vector<char*> argv;
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);
    const std::string complaint = "cannot run " + program + ": is it installed?\n";

    const pid_t parent = ::getpid();
    const pid_t child = checked(::fork(), "fork");
    if (child > 0) return child;

    // Another thread may have held the allocator's lock at the fork, so nothing here allocates.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(log.get(), STDOUT_FILENO);
    ::dup2(log.get(), STDERR_FILENO);
    if (::getppid() == parent) ::execvp(argv[0], argv.data());
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, complaint.data(), complaint.size());
    ::_exit(127);
}

}  // namespace

Process::Process(const std::string& program, const Arguments& arguments)
    : log_(open_log()), pid_(spawn(program, arguments, log_)) {}

void Process::reap(int options) {
    int status = 0;
    if (exit_code_ || TEMP_FAILURE_RETRY(::waitpid(pid_, &status, options)) != pid_) return;
    if (WIFEXITED(status)) exit_code_ = WEXITSTATUS(status);
    if (WIFSIGNALED(status)) exit_code_ = 128 + WTERMSIG(status);
}

bool Process::running() {
    reap(WNOHANG);
    return !exit_code_;
}

std::string Process::log() const {
    std::string text;
    std::array<char, 4096> bytes{};
    for (;;) {
        const ssize_t size = ::pread(log_.get(), bytes.data(), bytes.size(), static_cast<off_t>(text.size()));
        if (size <= 0) return text;
        text.append(bytes.data(), static_cast<std::size_t>(size));
    }
}

std::string Process::await_log(std::string_view text) {
    std::optional<std::string> rest;
    const bool settled = eventually([&] {
        const bool ended = !running();
        const std::string lines = log();
        const std::size_t start = lines.find(text);
        const std::size_t end = lines.find('\n', start);
        if (end != std::string::npos) rest = lines.substr(start + text.size(), end - start - text.size());
        return rest || ended;
    });
    if (rest) return *rest;
    throw std::runtime_error(std::string(settled ? "a process ended" : "a process went on") +
                             " without logging '" + std::string(text) + "':\n" + log());
}

void Process::signal(int number) {
    // Once it is reaped, its id may belong to somebody else.
    if (running()) ::kill(pid_, number);
}

void Process::freeze() {
    signal(SIGSTOP);
    reap(WUNTRACED);
}

void Process::resume() {
    signal(SIGCONT);
}

int Process::wait() {
    return eventually([this] { return !running(); }) ? exit_code_.value_or(-1) : kill();
}

int Process::stop() {
    signal(SIGTERM);
    resume();
    return wait();
}

int Process::kill() {
    signal(SIGKILL);
    reap(0);
    return exit_code_.value_or(-1);
}

Scratch::Scratch() : path_(std::filesystem::temp_directory_path() / "levee-test-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) checked(-1, "mkdtemp");
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view content) const {
    std::string file = path_ + "/" + name;
    std::ofstream(file) << content;
    return file;
}

}  // namespace kit
