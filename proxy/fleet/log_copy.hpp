#pragma once

#include "fleet/base.hpp"
#include "fleet/purge_log.hpp"

namespace levee::fleet {

/// Gives the logs of the next ring every record of the current ring's, so that a proxy that starts after the
/// change knows of the purges before it. False if too few of the next ring's logs took them.
Task<bool> copy_logs(Base base, const PurgeLog& log, const store::Layout& layout);

}  // namespace levee::fleet
