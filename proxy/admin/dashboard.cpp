#include "admin/dashboard.hpp"

#include "admin/dashboard_files.hpp"

namespace levee::admin {

std::optional<Answer> dashboard_file(std::string_view path) {
    if (path == "/") return Answer{200, files::index_html, "text/html; charset=utf-8"};
    if (path == "/dashboard.css") return Answer{200, files::dashboard_css, "text/css; charset=utf-8"};
    if (path == "/dashboard.js") return Answer{200, files::dashboard_js, "text/javascript; charset=utf-8"};
    return std::nullopt;
}

}  // namespace levee::admin
