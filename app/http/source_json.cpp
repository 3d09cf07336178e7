#include "app/http/source_json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "pipeline/text/describe.h"
#include "pipeline/text/wording.h"

namespace skysift::http {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kOrigin = "the request";

const char* name_of(SourceStats::State state) {
  using enum SourceStats::State;
  switch (state) {
    case kConnecting:
      return "connecting";
    case kRunning:
      return "running";
    case kComplete:
      return "complete";
    case kFailed:
      return "failed";
    case kStopped:
      return "stopped";
  }
  return "";
}

Json describe(const SourceSpec& source) {
  const char* kind_of_path = source.watch ? "watch" : "files";
  return {{"name", source.name},
          {"kind", source.camera ? "camera" : kind_of_path},
          {"location", escape_invalid_utf8(source.location())}};
}

Json describe(const SourceStats& run) {
  const std::string problem = run.problem();
  return {{"name", escape_invalid_utf8(run.name)},
          {"live", run.is_live},
          {"state", name_of(run.state)},
          {"frames", run.frames.load()},
          {"dropped_frames", run.dropped_frames.load()},
          {"dropped_messages", run.dropped_messages.load()},
          {"unmatched_frames", run.unmatched_frames()},
          {"reconnects", run.reconnects.load()},
          {"problem", problem.empty() ? Json() : Json(escape_invalid_utf8(problem))}};
}

Json parse_flat_object(const std::string& text) {
  std::set<std::string> keys;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (event == array_start || (event == object_start && depth > 0) ||
        (event == value && (depth == 0 || parsed.is_null()))) {
      refuse(kOrigin, "expected one JSON object, whose values are text, numbers, true or false");
    }
    if (event == key && !keys.insert(parsed.get<std::string>()).second) {
      refuse(kOrigin, in_quotes(parsed.get<std::string>()) + " is given twice");
    }
    return true;
  };
  // The library's messages quote the text, which may hold a password.
  try {
    return Json::parse(text, check);
  } catch (const Json::parse_error& error) {
    refuse(kOrigin, fmt::format("the body is not valid JSON, at byte {}", error.byte));
  } catch (const Json::out_of_range&) {
    refuse(kOrigin, "a number is too large");
  }
}

}  // namespace

std::string list_as_json(const std::vector<SourceSpec>& sources, const Monitor& monitor) {
  Json list{{"sources", Json::array()}, {"runs", Json::array()}};
  for (const SourceSpec& source : sources) {
    list["sources"].push_back(describe(source));
  }
  for (const std::shared_ptr<SourceStats>& run : monitor.recent_sources()) {
    list["runs"].push_back(describe(*run));
  }
  list["totals"] = {{"frames", monitor.frames.load()},
                    {"dropped_frames", monitor.dropped_frames.load()},
                    {"dropped_messages", monitor.dropped_messages.load()},
                    {"unmatched_frames", monitor.unmatched_frames.load()},
                    {"files_waiting", monitor.queued_files.load()},
                    {"files_complete", monitor.complete.load()},
                    {"files_failed", monitor.failed.load()},
                    {"files_skipped", monitor.skipped.load()}};
  return list.dump() + '\n';
}

std::string source_as_json(const SourceSpec& source) {
  return describe(source).dump() + '\n';
}

SourceSpec source_from_json(const std::string& text) {
  const Json object = parse_flat_object(text);
  if (!object.contains("name")) {
    refuse(kOrigin, "name is missing");
  }
  NodeSpec node;
  for (const auto& [key, value] : object.items()) {
    const Text written{value.is_string() ? value.get<std::string>() : value.dump(), kOrigin};
    if (key == "name") {
      node.name = written;
    } else {
      node.settings.push_back({{key, kOrigin}, written});
    }
  }
  return resolve_source(node);
}

}  // namespace skysift::http
