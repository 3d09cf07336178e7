#pragma once

#include <array>
#include <exception>

#include "cuda/nvdec/decoder_exchange.h"
#include "cuda/runtime/stream.h"
#include "pipeline/media/parameter_sets.h"
#include "pipeline/sources/decoder.h"

namespace skysift::cuda {

/// One NVDEC decoder, fed by the driver's parser.
///
/// It drives the engine directly rather than through libavcodec, which would rebuild the decoder at every
/// cut, wait for each picture before it sends the next, and never ask the engine whether a picture was
/// damaged.
class NvdecSession final : public Decoder {
 public:
  NvdecSession(const NvdecApi& api, DecoderPool& decoders, DecoderExchange& exchange,
               const AVCodecParameters& stream, const PictureStore& store, Pace pace);
  ~NvdecSession() override;
  NvdecSession(const NvdecSession&) = delete;
  NvdecSession& operator=(const NvdecSession&) = delete;

  void send(const AVPacket& packet, const DecodedHandler& handle) override;
  void drain(const DecodedHandler& handle) override;

 private:
  /// What the packet said of the picture in a surface.
  struct Tag {
    std::optional<std::int64_t> timestamp;
    int flags = 0;
    std::size_t bytes = 0;
    bool failed = false;

    [[nodiscard]] bool has(int flag) const { return (flags & flag) != 0; }
  };

  /// Lets the parser, which is C, call a member that may throw.
  template <class Argument, int (NvdecSession::*kMember)(Argument&)>
  static int callback(void* session, Argument* argument) noexcept;

  void decode(const AVPacket& packet, PictureRole role, const DecodedHandler& handle);
  void open_parser();
  bool parse(CUVIDSOURCEDATAPACKET& data, const DecodedHandler& handle);
  int on_sequence(CUVIDEOFORMAT& video);
  int on_decode(CUVIDPICPARAMS& picture);
  int on_display(CUVIDPARSERDISPINFO& picture);
  [[nodiscard]] CUvideodecoder decoder() const { return decoder_ ? decoder_->get() : nullptr; }
  void require_of_decoder(CUresult result, const char* what);
  [[nodiscard]] PictureFormat format_of(const CUVIDEOFORMAT& video) const;
  [[nodiscard]] cuvidDecodeStatus status_of(int surface) const;
  bool fetch(int surface, std::byte* pixels);
  void await_decoding(int surface);
  void copy_planes(const std::byte* surface, unsigned pitch, std::byte* out);

  const NvdecApi& api_;
  DecoderPool& decoders_;
  DecoderExchange& exchange_;
  const AVCodecParameters& stream_;
  PictureStore store_;
  int display_delay_;
  Stream copies_{Stream::Priority::kHigh};
  CUvideoparser parser_ = nullptr;
  DecoderExchange::Decoder decoder_;
  std::optional<DecoderExchange::Seat> seat_;  ///< A camera has one.
  int unfetched_ = 0;                          ///< Pictures that have been decoded, and not yet displayed.
  CUVIDEOFORMAT video_{};
  PictureFormat format_;
  std::array<Tag, 64> tags_;      ///< By surface.
  ParameterSets parameter_sets_;  ///< For a new parser.

  // For the callbacks of one call to the parser.
  const DecodedHandler* handle_ = nullptr;
  Tag incoming_;
  bool decoded_any_ = false;
  std::exception_ptr failure_;
};

cudaVideoCodec codec_of(const AVCodecParameters& stream);

}  // namespace skysift::cuda
