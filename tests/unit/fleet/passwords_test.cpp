#include "fleet/passwords.hpp"

#include "kit/catch.hpp"

namespace levee::fleet {
namespace {

config::RedisNode node(const std::string& host, const std::string& password) {
    return {.name = "n", .address = {host, 6379}, .password = password};
}

Passwords of_file(const Passwords::Nodes& listed) {
    Passwords passwords;
    passwords.learn(listed);
    return passwords;
}

std::string revealed(const Passwords& passwords, const config::RedisNode& stored) {
    return passwords.reveal({stored}).front().password;
}

/// `barley` for the server b, sealed with `sesame`.
const std::string box = "sealed:Ax8F7zfxonMbYDoLqjd/xw==";

}  // namespace

TEST_CASE("a password that the file has for that server is left out, and comes back") {
    const Passwords passwords = of_file({node("a", "sesame")});

    CHECK(passwords.hide({node("a", "sesame")}).front().password.empty());
    CHECK(revealed(passwords, node("a", "")) == "sesame");
    CHECK(revealed(passwords, node("elsewhere", "")).empty());
}

TEST_CASE("any other password is sealed, and opens only for its own server") {
    const Passwords passwords = of_file({node("open", ""), node("a", "sesame")});

    CHECK(passwords.hide({node("b", "barley")}).front().password == box);
    CHECK(passwords.hide({node("b", box)}).front().password == box);
    CHECK(revealed(passwords, node("b", box)) == "barley");
    CHECK(revealed(passwords, node("elsewhere", box)) == box);
    CHECK(revealed(passwords, node("b", "sealed:?")) == "sealed:?");
}

TEST_CASE("a sealed password outlasts a change of the file") {
    Passwords reloaded = of_file({node("a", "sesame")});
    reloaded.learn({node("c", "oats")});

    CHECK(revealed(reloaded, node("b", box)) == "barley");
    CHECK(revealed(of_file({node("b", "barley")}), node("b", box)) == "barley");
    // A proxy that starts with the new file would not know it.
    CHECK(reloaded.hide({node("a", "sesame")}).front().password.starts_with("sealed:"));
}

TEST_CASE("a password that is stored as it is counts before the file's") {
    CHECK(revealed(of_file({node("a", "sesame")}), node("a", "barley")) == "barley");
}

}  // namespace levee::fleet
