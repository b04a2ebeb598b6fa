#include "http/coding.hpp"

#include <array>

namespace levee::http {
namespace {

constexpr int full_weight = 1000;

/// Reads `q=0.5` in thousandths. What is malformed weighs nothing, since identity is always safe.
int parse_weight(std::string_view parameter) {
    if (parameter.empty()) return full_weight;
    if (!istarts_with(parameter, "q=")) return 0;
    std::string_view fraction = parameter.substr(2);
    const std::string_view whole = take_until(fraction, '.');
    if (whole != "0") return whole == "1" ? full_weight : 0;

    int weight = 0;
    int place = full_weight;
    for (const char digit : fraction) {
        if (!is_digit(digit)) return 0;
        place /= 10;
        weight += (digit - '0') * place;
    }
    return weight;
}

class Weights {
public:
    void note(std::string_view item) {
        const std::string_view name = take_item(item, ';');
        const int weight = parse_weight(trim(item));
        if (is_one_of(name, "gzip", "x-gzip")) stated(Coding::gzip) = weight;
        if (iequals(name, "br")) stated(Coding::br) = weight;
        if (iequals(name, "zstd")) stated(Coding::zstd) = weight;
        if (iequals(name, "identity")) stated(Coding::identity) = weight;
        if (name == "*") others_ = weight;
    }

    int of(Coding coding) { return stated(coding).value_or(others_); }

private:
    std::optional<int>& stated(Coding coding) { return stated_[static_cast<std::size_t>(coding)]; }

    std::array<std::optional<int>, count_of<Coding>> stated_;
    int others_ = 0;
};

Weights weights_in(const Fields& request) {
    Weights weights;
    request.each_item("accept-encoding", [&](std::string_view item) { weights.note(item); });
    return weights;
}

Coding heaviest_coding(const Fields& request) {
    Weights weights = weights_in(request);

    Coding best = Coding::identity;
    int best_weight = 0;
    for (const Coding coding : {Coding::br, Coding::zstd, Coding::gzip, Coding::identity}) {
        if (weights.of(coding) <= best_weight) continue;
        best = coding;
        best_weight = weights.of(coding);
    }
    return best;
}

/// The request's Accept-Encoding, unless that takes several lines.
std::optional<std::string_view> only_line(const Fields& request) {
    std::optional<std::string_view> line;
    for (const Field& field : request) {
        if (!iequals(field.name, "accept-encoding")) continue;
        if (line) return std::nullopt;
        line = field.value;
    }
    return line;
}

}  // namespace

Coding preferred_coding(const Fields& request) {
    // Nearly every request has one of the lists that browsers send.
    const auto line = only_line(request);
    if (line == "gzip, deflate, br, zstd" || line == "gzip, deflate, br") return Coding::br;
    if (line == "gzip, deflate" || line == "gzip") return Coding::gzip;
    return heaviest_coding(request);
}

bool accepts(const Fields& request, Coding coding) {
    return weights_in(request).of(coding) > 0;
}

}  // namespace levee::http
