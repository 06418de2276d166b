// What host code and device code must agree on. It includes nothing, because hipRTC has no
// standard headers.
#ifndef HIPVET_KERNELS_SHARED_H_
#define HIPVET_KERNELS_SHARED_H_

#if defined(__CUDACC__) || defined(__HIPCC_RTC__)
#define HIPVET_ANYWHERE __host__ __device__ inline
#else
#define HIPVET_ANYWHERE inline
#endif

namespace hipvet::kernels {

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;

// One step of a computation whose result depends on the order of its steps.
HIPVET_ANYWHERE u32 Mix(u32 value, u32 salt) {
  value = (value ^ (value >> 15)) * 0x2c1b3c6dU + salt;
  return value ^ (value >> 13);
}

// Test data: an endless string of bytes, each a hash of the seed and its offset. No word repeats
// within 16 GiB, so data from the wrong place never looks right.
struct Pattern {
  u64 seed;
  // XORed into every byte. Poison is the expected pattern with another mask, so it differs from
  // it in every byte.
  u8 mask;
};

// The two keys of a pattern's words, which change every 2^32 words.
struct PatternKeys {
  u32 first, second;
};

HIPVET_ANYWHERE PatternKeys KeysAt(const Pattern& pattern, u64 word_index) {
  const u32 lap = static_cast<u32>(word_index >> 32);
  return {static_cast<u32>(pattern.seed) + lap * 0x85ebca6bU,
          static_cast<u32>(pattern.seed >> 32) + lap * 0xc2b2ae35U};
}

// Only 32-bit multiplies, which both GPUs and vector units do at memory speed.
HIPVET_ANYWHERE u32 PatternWord(PatternKeys keys, u8 mask, u32 word_index) {
  u32 word = (word_index + keys.first) * 0x9e3779b1U;
  word = (word ^ (word >> 15) ^ keys.second) * 0x7feb352dU;
  return word ^ (word >> 16) ^ (mask * 0x01010101U);
}

HIPVET_ANYWHERE u32 PatternWord(const Pattern& pattern, u64 word_index) {
  return PatternWord(KeysAt(pattern, word_index), pattern.mask, static_cast<u32>(word_index));
}

HIPVET_ANYWHERE u8 PatternByte(const Pattern& pattern, u64 offset) {
  return static_cast<u8>(PatternWord(pattern, offset / 4) >> (offset % 4 * 8));
}

// Memory, and the stretch of a pattern that belongs in it.
struct Span {
  u8* data;
  u64 bytes;
  Pattern pattern;
  u64 offset;  // Of data[0], in the pattern.
};

// What one launch fills or checks: usually a buffer between its two guards.
struct Spans {
  Span each[3];
};

// FillPattern and CheckPattern run in blocks of this size, a tile of memory at a time.
constexpr u32 kPatternBlock = 256;
constexpr u32 kVectorBytes = 16;
constexpr u32 kVectorsPerThread = 8;
constexpr u32 kPatternTileBytes = kPatternBlock * kVectorBytes * kVectorsPerThread;

// What CheckPattern found. A kernel that did not run, or read only a part, cannot forge it.
struct CheckReport {
  u64 first_wrong;  // The lowest address.
  u64 wrong_bytes;
  u32 vectors_read;
  u32 loose_bytes_read;
  u32 nonce;
};

// The words that HoldStream and the host share.
struct GateCells {
  u32 open, expired;
};

enum Number : u32 { kInt, kFloat, kDouble };

// EchoArguments takes these one by one, and then whole.
struct Arguments {
  u64 wide;
  double real;
  u32 word;
  unsigned short half;
  u8 first_byte, second_byte;
};

// The length in words of the device variable `hipvet_variable`.
constexpr u32 kVariableWords = 80;

// What each thread of a group kernel records.
struct BlockRecord {
  u32 rank, size, thread_x, thread_y, thread_z, block_x, block_y, block_z, wave_size, exchanged;
};
struct TileRecord {
  u32 rank, size, meta_rank, meta_size, exchanged, dynamic_rank, dynamic_size, dynamic_half_rank;
};
struct ShuffleRecord {
  u32 indexed, down, up, butterfly, wide, real;
};
struct VoteRecord {
  u64 ballot, match_any, match_all;
  u32 any_bits, all_bits;
};
struct NestedRecord {
  u32 rank, size, meta_rank, meta_size, first_value;
};
struct CoalescedRecord {
  u32 rank, size, leader, next, tile_rank, tile_size;
};
struct ReduceRecord {
  u32 sum, largest, parity, real_sum;
};
struct ScanRecord {
  u32 inclusive, exclusive;
};
struct GridRecord {
  u32 rank, size, valid, exchanged;
};

constexpr u32 kBlockExchanges = 3;
constexpr u32 kCoalescedTile = 4;
constexpr u32 kHeavyRegisters = 96;

// A thread's input. For a vote it has two questions: one that splits most tiles, and one that
// only one thread in 32 answers with yes.
HIPVET_ANYWHERE u32 ThreadValue(u32 thread, u32 salt) { return Mix(Mix(thread, salt), 1); }
HIPVET_ANYWHERE bool Often(u32 value) { return (value >> 8 & 1) != 0; }
HIPVET_ANYWHERE bool Seldom(u32 value) { return (value >> 9 & 31) == 0; }

}  // namespace hipvet::kernels

#endif  // HIPVET_KERNELS_SHARED_H_
