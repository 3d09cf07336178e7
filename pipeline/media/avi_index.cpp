#include "pipeline/media/avi_index.h"

#include <algorithm>
#include <string_view>

namespace skysift::av {

AviIndex::AviIndex(const AVFormatContext& file, AVStream& stream)
    : stream_(std::string_view(file.iformat->name) == "avi" ? &stream : nullptr) {}

int AviIndex::follow(AVPacket& packet) {
  if (stream_ == nullptr) {
    return 0;
  }
  constexpr std::int64_t kChunkHeaderBytes = 8;
  const std::int64_t chunk = packet.pos - kChunkHeaderBytes;
  const int expected = next_;
  const AVIndexEntry* entry = avformat_index_get_entry(stream_, next_);
  while (entry != nullptr && entry->pos < chunk) {
    entry = avformat_index_get_entry(stream_, ++next_);
  }
  const bool was_in_step = is_in_step_;
  is_in_step_ = entry != nullptr && entry->pos == chunk;
  const int missing = was_in_step && is_in_step_ ? next_ - expected : 0;
  accounted_ += 1 + missing;
  next_ += is_in_step_ ? 1 : 0;

  if (missing > 0 && packet.dts != AV_NOPTS_VALUE) {
    lost_ticks_ = entry->timestamp - packet.dts;
  }
  for (std::int64_t* ticks : {&packet.dts, &packet.pts}) {
    *ticks += *ticks != AV_NOPTS_VALUE ? lost_ticks_ : 0;
  }
  return missing;
}

int AviIndex::left_over() const {
  return stream_ != nullptr ? std::max(avformat_index_get_entries_count(stream_) - accounted_, 0) : 0;
}

}  // namespace skysift::av
