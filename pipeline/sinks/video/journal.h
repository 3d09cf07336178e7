#pragma once

#include <filesystem>
#include <optional>
#include <variant>

#include "pipeline/media/libav.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/input_file.h"

// An MP4 cannot be read until it has its index, which is written last. So a camera's open segment has a
// journal: its streams and then its packets, each with a checksum, from which the MP4 can be made again.

namespace skysift::video {

/// Both throw Error. The packet's times are in `tick`s.
void journal_stream(AtomicFile& journal, const AVStream& stream);
void journal_packet(AtomicFile& journal, int stream, const AVPacket& packet, AVRational tick);

class JournalReader {
 public:
  struct Stream {
    av::Owned<AVCodecParameters> codec;
    AVRational tick;
  };
  struct Packet {
    av::Owned<AVPacket> packet;
    AVRational tick;
  };
  /// The journal ends, or is cut short or damaged from here on.
  struct End {};

  explicit JournalReader(const std::filesystem::path& path);

  /// Throws Error if the file cannot be read.
  std::variant<End, Stream, Packet> next();

 private:
  InputFile input_;
  std::uintmax_t length_;
};

}  // namespace skysift::video
