#include "cli/commands.hpp"

int main(int argc, char** argv) {
    return levee::cli::run(argc, argv);
}
