#include "pipeline/sources/jpeg/segments.h"

#include <algorithm>

namespace skysift::jpeg {

std::vector<Segment> segments_of(Bytes file) {
  // A segment is FF, its marker, and its length, which counts from there. More FFs may come before it.
  constexpr std::size_t kHeadBytes = 4;
  constexpr std::size_t kMostSegments = 65536;
  std::vector<Segment> segments;
  Bytes rest = file.subspan(std::min<std::size_t>(file.size(), 2));
  while (rest.size() >= kHeadBytes && rest[0] == kMarkerPrefix && segments.size() < kMostSegments) {
    if (rest[1] == kMarkerPrefix) {
      rest = rest.subspan(1);
      continue;
    }
    const std::size_t bytes = 2 + (rest[2] << 8 | rest[3]);
    if (bytes < kHeadBytes || bytes > rest.size()) {
      break;
    }
    segments.push_back({rest[1], rest.first(bytes).subspan(kHeadBytes)});
    rest = rest[1] == kStartOfScan ? Bytes() : rest.subspan(bytes);
  }
  return segments;
}

Size declared_size(Bytes file) {
  for (const auto& [marker, data] : segments_of(file)) {
    if (marker >= kBaselineFrame && marker <= kLosslessFrame && data.size() >= 5) {
      return {data[3] << 8 | data[4], data[1] << 8 | data[2]};
    }
  }
  return {};
}

Bytes headers_of(Bytes file) {
  const std::vector<Segment> segments = segments_of(file);
  if (segments.empty() || segments.back().marker != kStartOfScan) {
    return file;
  }
  return file.first(segments.back().data.data() + segments.back().data.size() - file.data());
}

}  // namespace skysift::jpeg
