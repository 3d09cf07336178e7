#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "pipeline/sources/libav/demuxer.h"
#include "pipeline/sources/libav/software_decoder.h"
#include "pipeline/sources/reader.h"
#include "pipeline/sources/video/parallel_decoding.h"

namespace skysift {
namespace {

/// Turns timestamps into seconds since the first frame. Where they are missing or run backwards, it goes on
/// by one frame's time.
class Clock {
 public:
  Clock(AVRational time_base, double frame_rate) : time_base_(time_base), frame_rate_(frame_rate) {}

  double time_of(std::optional<std::int64_t> timestamp) {
    if (timestamp && last_ && *timestamp > *last_) {
      const double ticks = static_cast<double>(*timestamp) - static_cast<double>(anchor_);
      stamped_time_ = anchor_time_ + ticks * time_base_.num / time_base_.den;
      frames_since_ = 0;
    } else {
      ++frames_since_;
    }
    const double time = stamped_time_ + static_cast<double>(frames_since_) / frame_rate_;
    if (timestamp && (!last_ || *timestamp <= *last_)) {
      anchor_ = *timestamp;
      anchor_time_ = time;
    }
    last_ = timestamp ? timestamp : last_;
    return time;
  }

 private:
  AVRational time_base_;
  double frame_rate_;
  std::optional<std::int64_t> last_;
  std::int64_t anchor_ = 0;  ///< The timestamp at which the present rising run began.
  double anchor_time_ = 0;
  double stamped_time_ = 0;  ///< The last time that came from a timestamp.
  std::int64_t frames_since_ = -1;
};

/// Makes numbered frames of a decoder's pictures. Those after a damaged one are built on it, so they are left
/// out up to the next key frame.
class FrameAssembler {
 public:
  FrameAssembler(const Demuxer& demuxer, const Input& input, FrameReceiver& receiver)
      : input_(input),
        receiver_(receiver),
        orientation_(av::orientation_of(demuxer.stream())),
        pixel_aspect_(demuxer.pixel_aspect()),
        clock_(demuxer.stream().time_base, demuxer.frame_rate()) {}

  void add(Decoded decoded) {
    if (!decoded.picture) {
      if (!std::exchange(distrust_, true)) {
        receiver_.damaged(input_.path, fmt::format("damaged pictures at frame {} ({:.2f} s) are left out", frames_, time_));
      }
      return;
    }
    time_ = clock_.time_of(decoded.timestamp);
    distrust_ = distrust_ && !decoded.is_key;
    if (!distrust_) {
      PictureFormat& format = decoded.picture->format;
      format.orientation = orientation_;
      format.pixel_aspect = pixel_aspect_;
      receiver_.receive({{frames_++, time_, format.displayed(), {}}, std::move(*decoded.picture)});
    }
  }

  [[nodiscard]] std::int64_t frames() const { return frames_; }

 private:
  const Input& input_;
  FrameReceiver& receiver_;
  Orientation orientation_;
  double pixel_aspect_;
  Clock clock_;
  std::int64_t frames_ = 0;
  double time_ = 0;
  bool distrust_ = false;
};

bool takes_hardware(const Input& input, const AVCodecParameters& stream, const ReadContext& context) {
  if (context.hardware == nullptr) {
    return false;
  }
  const std::optional<std::string> objection = context.hardware->objection(stream);
  if (objection) {
    spdlog::info("{}: decoding in software: {}", input.name, *objection);
  }
  return !objection;
}

}  // namespace

void read_video(const Input& input, const ReadContext& context, FrameReceiver& receiver) {
  Demuxer demuxer(input.path, [&](const std::string& cause) { receiver.damaged(input.path, cause); });
  receiver.expect(demuxer.estimated_frames());
  const AVCodecParameters& stream = *demuxer.stream().codecpar;
  const DecodeBudget::Admission admission(context.budget, session_bytes(stream));

  FrameAssembler assembler(demuxer, input, receiver);
  const DecodedHandler handle = [&](Decoded decoded) { assembler.add(std::move(decoded)); };
  if (takes_hardware(input, stream, context)) {
    decode_in_pieces(demuxer, input.name, context, handle);
  } else {
    SoftwareDecoder decoder(stream, context.store, context.budget.share().cores);
    while (const av::Owned<AVPacket> packet = demuxer.read()) {
      decoder.send(*packet, handle);
    }
    decoder.drain(handle);
  }
  if (assembler.frames() == 0) {
    throw Error("no frame could be decoded");
  }
}

}  // namespace skysift
