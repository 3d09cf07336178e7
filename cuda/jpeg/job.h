#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "pipeline/sources/jpeg/baseline.h"

// Huffman codes must be read in order, but a decoder that starts at a wrong place soon falls into step with a
// right one. So the data are cut into *pieces*. A thread for each guesses its start, and starts again from
// where its predecessor ended until none changes (Weissenberger and Schmidt, 2021). That tells where each
// block is, and a thread for each block then makes its pixels.

namespace skysift::jpeg {

inline constexpr std::uint32_t kPieceBytes = 256;
inline constexpr int kPiecesInTeam = 256;  ///< They settle among themselves, in one block of threads.
/// Teams hand their ends on between launches. After two, the start is right unless a whole team stayed out of
/// step. That can happen where a picture is perfectly flat, and so quick on a CPU.
inline constexpr int kSettlingLaunches = 3;

/// Positions are in bits.
struct alignas(16) Piece {
  std::uint32_t begin;
  std::uint32_t end;
  int interval;
  int first_of_interval;
};

/// Where a decoder stands, between two tokens.
struct alignas(8) Cursor {
  std::uint32_t position;
  std::uint16_t block;    ///< In the unit.
  std::uint16_t settled;  ///< Coefficients of that block.

  [[nodiscard]] HOST_DEVICE bool is(const Cursor& other) const {
    return position == other.position && block == other.block && settled == other.settled;
  }
};

/// What a stretch of data adds up to. All wraps around.
struct alignas(16) Tally {
  std::uint32_t blocks;  ///< That end in it.
  std::uint32_t dc[kMostComponents];
};

struct Passage {
  Cursor entry;
  Cursor exit;
  Tally tally;
};

struct alignas(8) BlockStart {
  std::uint32_t position;  ///< Of its first AC token.
  std::int16_t dc;
};

/// All pointers are to the GPU's memory.
struct Job {
  Layout layout;
  const HuffmanTables* tables;
  const std::uint32_t* data;  ///< As extract_intervals leaves them.
  const Piece* pieces;
  int piece_count;
  int* is_in_doubt;  ///< Starts as 0. Any other value means that there are no pixels.

  Passage* passages;   ///< For each piece.
  Tally* totals;       ///< Of all before each piece.
  Cursor* handovers;   ///< For each launch and team.
  BlockStart* starts;  ///< For each block, in the order of the data.
  std::byte* pixels;
};

/// Fills `starts`, and checks the data.
void find_blocks(const Job& job, cudaStream_t stream);
void make_pixels(const Job& job, cudaStream_t stream);

}  // namespace skysift::jpeg
