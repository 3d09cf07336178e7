#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "pipeline/core/error.h"
#include "pipeline/core/provenance.h"
#include "pipeline/sources/picture_store.h"

struct AVCodecParameters;
struct AVPacket;

namespace skysift {

/// What comes out of a decoder, in the order of display: a picture, or word that one was damaged.
/// Word of a packet that gave no picture comes a few pictures early, with that packet's timestamp.
struct Decoded {
  std::optional<Picture> picture;
  std::optional<std::int64_t> timestamp;  ///< The packet's, in the stream's time base.
  bool is_key = false;
  ColorTags color = {};
};

/// May block, and may throw, after which the decoder is only fit to be destroyed.
using DecodedHandler = std::function<void(Decoded)>;

/// One decoding session. One thread uses it at a time.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// The picture of a packet flagged AV_PKT_FLAG_DISCARD serves as a reference, and does not come out,
  /// though word of its damage does.
  /// Packets come through a PacketScreen, whose flags it heeds, so it need not notice a missing picture.
  virtual void send(const AVPacket& packet, const DecodedHandler& handle) = 0;
  /// Gives out the pictures that are held back. The next packet starts a new stream.
  virtual void drain(const DecodedHandler& handle) = 0;
};

/// A hardware decoder cannot go on with this stream, which software may well decode.
struct HardwareRefusal : Error {
  using Error::Error;
};

/// Whether a decoder should hold pictures back to be faster, or give each out as soon as it can.
enum class Pace { kFile, kLive };

/// A GPU's video decoding engines. Thread-safe.
class DecodingHardware {
 public:
  virtual ~DecodingHardware() = default;

  [[nodiscard]] virtual std::string description() const = 0;
  /// How many sessions it takes to keep every engine busy.
  [[nodiscard]] virtual int useful_sessions() const = 0;
  /// What one more session for the stream would cost now, as the pixels that a session decodes in that time.
  [[nodiscard]] virtual std::size_t opening_cost(const AVCodecParameters& /*stream*/) { return 0; }
  /// Why the stream has to be decoded in software; nothing if it need not be.
  [[nodiscard]] virtual std::optional<std::string> objection(const AVCodecParameters& stream) const = 0;
  /// The session takes H.264 or HEVC in Annex B form, and may throw HardwareRefusal at any time.
  virtual std::unique_ptr<Decoder> open(const AVCodecParameters& stream, const PictureStore& store,
                                        Pace pace) = 0;
};

}  // namespace skysift
