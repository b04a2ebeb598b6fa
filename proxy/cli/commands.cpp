#include "cli/commands.hpp"

#include <CLI/CLI.hpp>
#include <boost/json/value_from.hpp>
#include <fmt/core.h>

#include "cli/admin_client.hpp"
#include "cli/print.hpp"
#include "cli/proxy.hpp"
#include "config/load.hpp"
#include "policy/purge_order.hpp"

namespace levee::cli {
namespace {

namespace json = boost::json;

struct Arguments {
    config::Flags flags;
    bool as_json = false;
    std::string url;
    std::vector<std::string> headers;
    policy::PurgeOrder purge;
    int exit_status = 0;
};

void add_proxy_flags(CLI::App& app, config::Flags& flags) {
    app.add_option("-c,--config", flags.file, "A YAML file; the other flags override it")->type_name("FILE");
    app.add_option("--origin", flags.origin, "The backend; repeat it for several servers")
        ->type_name("URL")
        ->allow_extra_args(false);
    app.add_option("--listen", flags.listen, "Where clients connect [127.0.0.1:8080]")->type_name("ADDR");
    app.add_option("--admin", flags.admin, "Where health and metrics are [127.0.0.1:8081]")
        ->type_name("ADDR");
    app.add_option("--redis", flags.redis, "A Redis node; repeat it for each")
        ->type_name("URL")
        ->allow_extra_args(false);
}

/// A command that asks a running proxy.
CLI::App& add_client_command(CLI::App& app, const std::string& name, const std::string& help,
                             Arguments& arguments) {
    CLI::App& command = *app.add_subcommand(name, help);
    command.add_option("--admin", arguments.flags.admin, "The proxy's admin listener [127.0.0.1:8081]")
        ->type_name("ADDR");
    command.add_option("-c,--config", arguments.flags.file, "Take the address and the token from this file")
        ->type_name("FILE");
    command.add_flag("--json", arguments.as_json, "Print the answer as JSON");
    command.footer("Without --config, the admin token is read from LEVEE_ADMIN_TOKEN.");
    return command;
}

void add_check(CLI::App& app, Arguments& arguments) {
    CLI::App& check = *app.add_subcommand("check", "Check a configuration file");
    check.add_option("FILE", arguments.flags.file, "The YAML file")->required();
    check.callback([&] {
        config::load(arguments.flags);
        fmt::print("{}: ok\n", *arguments.flags.file);
    });
}

void add_explain(CLI::App& app, Arguments& arguments) {
    CLI::App& explain = add_client_command(app, "explain", "Say why a URL is or is not cached", arguments);
    explain.add_option("URL", arguments.url, "A URL, or a path on the proxy's own address")->required();
    explain.add_option("-H,--header", arguments.headers, "A request header, such as 'Cookie: id=7'")
        ->type_name("HEADER")
        ->allow_extra_args(false);
    explain.callback([&] {
        const json::object question{{"url", arguments.url}, {"headers", json::value_from(arguments.headers)}};
        print(post_to_admin(config::load_admin(arguments.flags), "/explain", question).body,
              arguments.as_json);
    });
}

void add_purge(CLI::App& app, Arguments& arguments) {
    CLI::App& purge = add_client_command(
        app, "purge", "Purge entries from the whole fleet; exits with 3 if not all of it was reached",
        arguments);
    policy::PurgeOrder& order = arguments.purge;
    purge.add_option("URL", order.urls, "A URL, or a path on every host");
    purge.add_option("--prefix", order.prefixes, "All that begins with this URL or path")
        ->type_name("URL")
        ->allow_extra_args(false);
    purge.add_option("--tag", order.tags, "All that the origin gave this tag")
        ->type_name("TAG")
        ->allow_extra_args(false);
    purge.add_flag("--all", order.all, "Everything");
    purge.add_flag("--soft", order.soft, "Only end their freshness, so that they may still be served stale");
    purge.callback([&] {
        const json::object question{{"urls", json::value_from(order.urls)},
                                    {"prefixes", json::value_from(order.prefixes)},
                                    {"tags", json::value_from(order.tags)},
                                    {"all", order.all},
                                    {"soft", order.soft}};
        const AdminReply reply = post_to_admin(config::load_admin(arguments.flags), "/purge", question);
        print(reply.body, arguments.as_json);
        if (reply.status != 200) arguments.exit_status = 3;
    });
}

}  // namespace

int run(int argc, char** argv) {
    Arguments arguments;
    CLI::App app("Levee, a caching reverse proxy. With no command, it serves.", "levee");
    app.set_version_flag("--version", "levee " LEVEE_VERSION);
    app.require_subcommand(0, 1);
    add_proxy_flags(app, arguments.flags);
    add_check(app, arguments);
    add_explain(app, arguments);
    add_purge(app, arguments);
    try {
        app.parse(argc, argv);
        if (app.get_subcommands().empty()) run_proxy(config::load(arguments.flags));
        return arguments.exit_status;
    } catch (const CLI::Error& error) {
        return app.exit(error) == 0 ? 0 : 2;
    } catch (const std::runtime_error& error) {
        fmt::print(stderr, "levee: {}\n", error.what());
        return 1;
    }
}

}  // namespace levee::cli
