#pragma once

namespace levee::cli {

/// Runs the command line, and returns the exit status: 0, 1 for a failure, or 2 for a wrong command line.
int run(int argc, char** argv);

}  // namespace levee::cli
