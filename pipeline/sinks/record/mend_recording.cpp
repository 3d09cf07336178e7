#include "pipeline/sinks/record/mend_recording.h"

#include <nlohmann/json.hpp>

#include "pipeline/core/error.h"
#include "pipeline/sinks/record/append_record.h"
#include "pipeline/sinks/record/segment_tally.h"
#include "pipeline/storage/segment_file.h"
#include "pipeline/storage/synced_length.h"
#include "pipeline/wire/recording_reader.h"

namespace skysift {
namespace {

/// Nothing where the frames' messages give out, or cease to be sound.
std::optional<WireHeader> next_whole_frame(RecordingReader& reader) {
  try {
    const std::optional<WireHeader> header = reader.next();
    return header && !header->end ? header : std::nullopt;
  } catch (const Unreadable&) {
    throw;  // What follows may well be whole, so it must not be cut off.
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

bool mend_recording(AtomicFile& segment) {
  const std::uintmax_t trusted = trusted_length(segment.temporary());
  RecordingReader reader(segment.temporary());
  SegmentTally tally;
  std::uint64_t whole = 0;
  for (auto header = next_whole_frame(reader); header && reader.position() <= trusted;
       header = next_whole_frame(reader)) {
    const nlohmann::json fields = nlohmann::json::parse(header->json);
    tally.add(fields.at("source"), fields.at("stage"), fields.at("frame"), header->sequence);
    whole = reader.position();
  }
  if (whole == 0) {
    return false;
  }
  segment.cut(static_cast<std::int64_t>(whole));
  append_record(segment, tally.end);
  commit_segment(segment);
  return true;
}

}  // namespace skysift
