#include "pipeline/intake/skip_log.h"

#include <spdlog/spdlog.h>

#include "pipeline/text/describe.h"

namespace skysift {
namespace {

constexpr std::int64_t kNamedInFull = 10;

}  // namespace

void SkipLog::add(const std::string& name) {
  const auto level = ++count_ <= kNamedInFull ? spdlog::level::info : spdlog::level::debug;
  spdlog::log(level, "{}: skipped, since it is already done", name);
}

void SkipLog::flush() {
  if (count_ > 0) {
    spdlog::info("Skipped {}{}; --force does finished sources again", count_of(count_, "source"),
                 count_ > kNamedInFull ? " (-v names them all)" : "");
  }
  count_ = 0;
}

}  // namespace skysift
