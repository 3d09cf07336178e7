#include "pipeline/sinks/video/mend_video.h"

#include <vector>

#include "pipeline/media/complaints.h"
#include "pipeline/sinks/video/journal.h"
#include "pipeline/sinks/video/mp4_file.h"
#include "pipeline/storage/segment_file.h"

namespace skysift::video {

bool mend_video(const AtomicFile& journal) {
  av::capture_log();
  make_folders(journal.path().parent_path());
  Mp4File video(journal.path());
  JournalReader reader(journal.temporary());
  auto entry = reader.next();

  std::vector<const AVStream*> streams;
  for (; const auto* described = std::get_if<JournalReader::Stream>(&entry); entry = reader.next()) {
    AVStream& stream = video.muxer().add_stream(described->tick);
    av::check(avcodec_parameters_copy(stream.codecpar, described->codec.get()), "cannot describe a stream");
    streams.push_back(&stream);
  }
  if (!std::holds_alternative<JournalReader::Packet>(entry)) {
    return false;
  }

  video.begin();
  bool has_picture = false;
  for (; const auto* next = std::get_if<JournalReader::Packet>(&entry); entry = reader.next()) {
    const AVStream& stream = *streams.at(next->packet->stream_index);
    has_picture |= stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
    video.muxer().write(stream, *next->packet, next->tick);
  }
  if (has_picture) {
    commit_segment(video.finish());
  }
  return has_picture;
}

}  // namespace skysift::video
