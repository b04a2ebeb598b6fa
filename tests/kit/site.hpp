#pragma once

#include <atomic>
#include <string>

#include "kit/origin.hpp"

namespace kit {

/// A page whose body and ETag are its version, or a 304 if the request names that version.
Response versioned(const Request& request, const std::string& version,
                   const std::string& cache_control = "public, max-age=1000");

/// An origin whose pages all read `v1`, then `v2` and so on, so that a body tells how old it is. A page's
/// tags are the segments of its path. An unsafe request changes the site.
class Site : public Origin {
public:
    Site();
    ~Site() { stop(); }

    void change() { ++version_; }

private:
    void answer(Exchange& exchange);

    std::atomic<int> version_ = 1;
};

/// `/news/7?page=2` has the tags `news 7`.
std::string tags_of(const std::string& target);

}  // namespace kit
