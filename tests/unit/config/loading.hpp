#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "config/load.hpp"

namespace levee::config {

/// A folder that is deleted with the object.
class Scratch {
public:
    Scratch() {
        std::string name = std::filesystem::temp_directory_path() / "levee-config-XXXXXX";
        if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
        path_ = name;
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() { std::filesystem::remove_all(path_); }

    const std::filesystem::path& path() const { return path_; }

    std::string write(const std::string& name, std::string_view content) const {
        const auto file = path_ / name;
        std::filesystem::create_directories(file.parent_path());
        std::ofstream(file, std::ios::binary) << content;
        return file;
    }

private:
    std::filesystem::path path_;
};

/// Supplies the one required setting, so that a test's YAML needs only what the test is about.
inline Flags with_origin() {
    return {.origin = {"http://app:3000"}};
}

inline Config loaded(std::string_view yaml, Flags flags = with_origin()) {
    const Scratch scratch;
    flags.file = scratch.write("levee.yaml", yaml);
    return load(flags);
}

inline std::string refusal(const Flags& flags) {
    try {
        load(flags);
    } catch (const Error& error) {
        return error.what();
    }
    return "accepted";
}

/// The message, in which the file is `levee.yaml`.
inline std::string refusal(std::string_view yaml, Flags flags = with_origin()) {
    const Scratch scratch;
    flags.file = scratch.write("levee.yaml", yaml);
    const std::string folder = scratch.path() / "";
    const std::string message = refusal(flags);
    return message.starts_with(folder) ? message.substr(folder.size()) : message;
}

}  // namespace levee::config
