#pragma once

namespace levee::cli {

/// Runs the command line, and returns the exit status: 0, 1 for a failure, 2 for a wrong command line, or 3
/// for a purge that is not complete.
int run(int argc, char** argv);

}  // namespace levee::cli
