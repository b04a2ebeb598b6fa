#define CATCH_CONFIG_RUNNER
#include <cstdlib>

#include "kit/catch.hpp"

int main(int argc, char** argv) {
    // Property tests draw the same cases on every run, unless the caller asks for others.
    ::setenv("RC_PARAMS", "seed=1 verbose_progress=0", /*replace=*/0);
    return Catch::Session().run(argc, argv);
}
