#pragma once

namespace levee::cli {

/// Returns the exit status.
int run(int argc, char** argv);

}  // namespace levee::cli
