#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "pipeline/core/message.h"
#include "pipeline/sources/condenser.h"
#include "pipeline/sources/decode_budget.h"
#include "pipeline/sources/decoder.h"
#include "pipeline/sources/inputs.h"

namespace skysift {

struct Frame {
  FrameInfo info;
  Picture picture;
};

/// Takes what a reader finds in one input. All calls come from the thread that called the reader.
class FrameReceiver {
 public:
  virtual ~FrameReceiver() = default;

  /// An estimate, for showing progress.
  virtual void expect(std::int64_t frames) = 0;
  /// May block, and may throw to end the reading.
  virtual void receive(Frame frame) = 0;
  /// Part of the input is lost; the reading goes on.
  virtual void damaged(const std::filesystem::path& file, const std::string& cause) = 0;
  /// A frame of one side of a pair has no partner, and is left out. `time` is by the left side's clock, and
  /// unknown for a still. It may throw where `receive` may.
  virtual void unmatched(Side /*side*/, std::optional<double> /*time*/) {}
};

/// Takes what a reader finds in a live stream. `receive` never blocks and never throws.
class StreamReceiver : public FrameReceiver {
 public:
  /// The next frame has no previous one.
  virtual void connected() = 0;
  /// A connection has ended, or could not be made. `cause` holds no part of the URL but its host and port.
  virtual void disconnected(const std::string& cause) = 0;
  /// A frame was left out undecoded, since the decoder was behind.
  virtual void dropped() = 0;
};

/// Puts two pictures side by side, upright, in a new one. Throws Error if their sizes differ.
using PictureJoiner =
    std::function<Picture(const Picture& left, const Picture& right, const PictureStore&, Queue&)>;

struct ReadContext {
  PictureStore store;
  DecodeBudget& budget;
  DecodingHardware* hardware;  ///< Null to decode in software.
  /// How many of a video's frames the receiver keeps while it looks ahead.
  std::function<int(double frame_rate)> held_frames = [](double /*frame_rate*/) { return 0; };
  PictureJoiner join = {};  ///< For pairs.
  /// Set if the receiver takes condensed pictures. It gives null where they would not help.
  std::function<std::unique_ptr<Condenser>(const PictureFormat&)> make_condenser = {};
};

/// Both give the input's intact frames in order, and throw Error, with the cause alone, if they cannot go on.
void read_video(const Input& input, const ReadContext& context, FrameReceiver& receiver);
void read_stills(const Input& input, const ReadContext& context, FrameReceiver& receiver);

/// Reads a camera until `stop`, and connects again whenever that is needed. Throws only DeviceError.
void read_stream(const SourceSpec& camera, const ReadContext& context, StreamReceiver& receiver,
                 const std::stop_token& stop);

/// The same for pairs. Each frame is a left and a right one side by side, with the left one's number and
/// time.
void read_file_pair(const Input& input, const ReadContext& context, FrameReceiver& receiver);
void read_stream_pair(const SourceSpec& cameras, const ReadContext& context, StreamReceiver& receiver,
                      const std::stop_token& stop);

}  // namespace skysift
