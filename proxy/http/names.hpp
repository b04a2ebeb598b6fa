#pragma once

#include <cstddef>
#include <string_view>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>

/// Defines an enum of outcomes whose enumerators are also what users read: in `Cache-Status`, in metric
/// labels and in `levee explain`.
#define LEVEE_NAMED_ENUM(Name, ...) BOOST_DEFINE_FIXED_ENUM_CLASS(Name, unsigned char, __VA_ARGS__)

namespace levee {

template <class Enum>
std::string_view name_of(Enum value) {
    return boost::describe::enum_to_string(value, "");
}

template <class Enum>
inline constexpr std::size_t count_of =
    boost::mp11::mp_size<boost::describe::describe_enumerators<Enum>>::value;

}  // namespace levee
