#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/media/demuxer.h"
#include "pipeline/media/nal_units.h"
#include "pipeline/media/parameter_sets.h"

namespace skysift {

/// A run of packets in Annex B form. The pictures of all pieces, in order, are those of the stream.
struct Piece {
  std::vector<av::Owned<AVPacket>> packets;
  bool opens = false;   ///< It needs nothing from the piece before.
  bool closes = false;  ///< The next piece needs nothing from it.
  /// The timestamp of its key frame, if packets follow that are shown before it and cannot be decoded here.
  std::optional<std::int64_t> led_key;
  /// What the demuxer found wrong while the piece was read.
  std::vector<std::string> damage;

  [[nodiscard]] std::size_t bytes() const;
};

/// Cuts an H.264 or HEVC stream at its key frames, so that several sessions can decode it at once.
///
/// Each piece that opens begins with all parameter sets seen so far. At an open GOP, the leading pictures
/// stay with the earlier piece, which borrows the key frame. H.264 is cut there only if the stream promises
/// exact pictures, and its timestamps tell which ones lead.
class PieceCutter {
 public:
  /// While it lives, the demuxer's word of damage goes with the pieces. Reading ahead then reports nothing
  /// that lies beyond the part of a file that is wanted.
  /// `cuts_open_h264` is for hardware: which pictures FFmpeg gives after such a start depends on its version.
  PieceCutter(Demuxer& demuxer, bool cuts_open_h264);
  ~PieceCutter() { demuxer_.divert_damage(on_damage_); }
  PieceCutter(const PieceCutter&) = delete;
  PieceCutter& operator=(const PieceCutter&) = delete;

  /// Nothing at the end. A GOP of far more than `most_bytes` comes in several pieces.
  std::optional<Piece> next(std::size_t most_bytes);
  /// Call it when the piece's turn has come.
  void report_damage(Piece& piece) const;
  /// Reports what was found after the last piece.
  void finish();

 private:
  struct Unit {
    av::Owned<AVPacket> packet;
    PictureRole role;
    bool recovers_exactly;
  };

  std::optional<Piece> cut(std::size_t most_bytes);
  std::optional<Unit> read_unit();
  std::optional<Unit> take_unit();
  const Unit* peek(std::size_t index);
  bool cut_before(Unit& unit, Piece& piece);
  void lend_to_hevc_leaders(Unit& key, Piece& piece);
  std::optional<std::size_t> count_h264_overlap(const AVPacket& key);
  void share_h264_overlap(Unit& key, std::size_t overlap, Piece& piece);

  Demuxer& demuxer_;
  bool cuts_open_h264_;
  Demuxer::DamageHandler on_damage_;
  std::vector<std::string> damage_;
  ParameterSets parameter_sets_;
  std::deque<Unit> peeked_;
  Piece upcoming_;
  std::optional<std::int64_t> last_timestamp_;
  bool timestamps_reorder_ = false;  ///< Some muxers write them in the order of decoding instead.
  bool at_start_ = true;
};

}  // namespace skysift
