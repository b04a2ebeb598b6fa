#include "admin/answer.hpp"

#include <boost/json/serialize.hpp>

namespace levee::admin {

Answer json_answer(const boost::json::object& object, int status) {
    return {status, boost::json::serialize(object) + '\n'};
}

Answer error_answer(int status, std::string_view message) {
    return json_answer({{"error", message}}, status);
}

}  // namespace levee::admin
