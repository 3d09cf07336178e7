#pragma once

#include <string>
#include <vector>

#include "pipeline/graph/source_spec.h"
#include "pipeline/run/monitor.h"

namespace skysift::http {

/// The configured sources, the recent runs and the totals. Of a URL it shows the host and port alone.
std::string list_as_json(const std::vector<SourceSpec>& sources, const Monitor& monitor);

/// One entry of that list's `sources`.
std::string source_as_json(const SourceSpec& source);

/// Reads an object of `name` and a source's options. ${NAME} stays as it is. Throws UsageError.
SourceSpec source_from_json(const std::string& text);

}  // namespace skysift::http
